"""From a gesture to its verdict in JupyterLab, for 15 variables. Run it as `python -m benchmarks.editor`.

The allowance is the time of the same calls in plain Python, and three round trips to the kernel.
"""

import tempfile
import time
from statistics import median

import theorycheck as tc
from tests.editing.graphs import random_text
from tests.editing.lab import jupyter_lab
from theorycheck.editing.answers import verdicts
from theorycheck.editing.session import Session

SEEDS = range(1, 6)
GESTURES = 8
ROUND_TRIPS = 3
# An empty request, from the page to the kernel and back.
ROUND_TRIP = """async () => {
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel, start = performance.now();
    await kernel.requestExecute({ code: "", silent: true }).done;
    return (performance.now() - start) / 1000;
}"""
# The page marks its verdict as stale at the key, and as current once the new one is in the document.
TO_VERDICT = """(item, key) => new Promise((resolve) => {
    const root = item.closest(".tc-editor");
    item.focus();
    const start = performance.now();
    item.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    if (root.dataset.state !== "stale") throw new Error("the gesture did nothing");
    new MutationObserver((_, observer) => {
        if (root.dataset.state === "stale") return;
        observer.disconnect();
        resolve((performance.now() - start) / 1000);
    }).observe(root, { attributes: true });
})"""


def timings(lab, seed):
    """For each change of a variable's kind: in the page, in plain Python, and a round trip."""
    text = random_text(15, seed)
    session = Session(tc.parse(text))
    verdicts(session.model)
    lab.load(text)
    lab.settled()
    names = [name for name, kind in session.model.kinds.items() if kind != "latent"]
    for name in names[:GESTURES]:
        kind = "measured" if session.model.kinds[name] == "observed" else "observed"
        in_page = lab.item("variable", name).evaluate(TO_VERDICT, kind[0])
        lab.settled()
        start = time.perf_counter()
        session.apply({"do": "kind", "type": "variable", "name": name, "kind": kind})
        verdicts(session.model)
        plain = time.perf_counter() - start
        assert lab.model == session.model
        yield in_page, plain, lab.page.evaluate(ROUND_TRIP)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, jupyter_lab(folder) as lab:
        lab.open("import theorycheck as tc\neditor = tc.editor()\neditor")
        rows = [row for seed in SEEDS for row in timings(lab, seed)]
    in_page, plain, trip = map(median, zip(*rows, strict=True))
    ratio = median(page / (calls + ROUND_TRIPS * trip) for page, calls, _ in rows)
    print(f"medians of {len(rows)} gestures: {in_page:.3f} s; plain {plain:.3f} s; round trip {trip:.4f} s")
    print(f"over the allowance: {ratio:.2f}, want at most 1")
    raise SystemExit(int(ratio > 1))
