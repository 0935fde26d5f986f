"""`python -m tests.editing.screenshots FOLDER` photographs the editor; `editor.png` is the README's."""

import sys
import tempfile
from pathlib import Path

from tests.editing.graphs import MEDIUM, SMALL, random_text
from tests.editing.lab import jupyter_lab

SCHOOLING = """ability [latent, pos="1,-1"]  schooling [measured, exposure, pos="0,0"]
    wage [outcome, pos="2,0"]
    ability -> schooling [beta=p]  ability -> wage [beta=q]  schooling -> wage [beta=c]"""
GRAPHS = {3: SMALL, 10: MEDIUM, 30: random_text(30)}


def photograph(lab, text, width, path):
    lab.page.set_viewport_size({"width": width, "height": 5000})
    lab.load(text)
    lab.settled()
    lab.editor.screenshot(path=path)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch, jupyter_lab(scratch) as lab:
        lab.open("import theorycheck as tc\neditor = tc.editor()\neditor")
        photograph(lab, SCHOOLING, 1200, folder / "editor.png")
        for theme in ("Dark", "Light"):
            lab.use_theme(theme)
            for size, text in GRAPHS.items():
                for width in (1200, 480):
                    photograph(lab, text, width, folder / f"{theme.lower()}-{size}-{width}.png")
