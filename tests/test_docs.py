"""The examples in the manual run, and give what it shows."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import theorycheck as tc

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        if block.startswith(">>>"):
            session = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
            assert runner.run(session, clear_globs=False).failed == 0
            names = session.globs
        else:
            exec(block, names)  # noqa: S102


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name
)
def test_shell_examples(page, tmp_path):
    """A `console` block holds `$ command` lines, each followed by its output, with ... for a gap."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for block in blocks(page, "console"):
        for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, shown = step.partition("\n")
            result = subprocess.run(
                command,
                shell=True,
                cwd=tmp_path,
                env=os.environ | {"PATH": path},
                capture_output=True,
                text=True,
            )
            assert result.returncode in (0, 1) and "Traceback" not in result.stderr, result.stderr
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert doctest.OutputChecker().check_output(shown or "...", result.stdout, flags), result.stdout


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_links_and_names_exist(page):
    text = page.read_text(encoding="utf-8")
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
    assert [name for name in re.findall(r"\btc\.(\w+)", text) if not hasattr(tc, name)] == []


@pytest.mark.parametrize(("name", "groups"), [("instrument", None), ("figure2b", "aog")])
def test_a_stored_picture_shows_what_is_drawn(name, groups):
    def content(svg):
        return [(item.tag, item.get("class"), item.text) for item in ElementTree.fromstring(svg).iter()]

    stored = (ROOT / "docs" / f"{name}.svg").read_text(encoding="utf-8")
    assert content(stored) == content(tc.export(tc.draw(tc.example(name), groups=groups), "svg"))


def test_the_manual_lists_every_page_and_public_name():
    readme, reference = ((ROOT / name).read_text(encoding="utf-8") for name in ("README.md", "docs/api.md"))
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    assert [name for name in tc.__all__ if not re.search(rf"`tc\.{name}\b", reference)] == []
