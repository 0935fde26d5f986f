"""A real JupyterLab on loopback, with a real kernel, driven by Chromium."""

import json
import os
import pickle
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import nbformat
import pytest
import zmq
from jupyter_client import BlockingKernelClient
from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PATIENCE_SECONDS = 120
# A person holds a button down, and much can happen meanwhile.
HELD_MILLISECONDS = 100
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
IN_BROWSER = [
    pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs chromium"),
    pytest.mark.xdist_group("browser"),
]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def until(found):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := found()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return result


@contextmanager
def jupyter_lab(folder):
    """A server with no settings but its own, and a browser."""
    folder = Path(folder)
    paths = {f"JUPYTER_{kind}_DIR": str(folder / kind.lower()) for kind in ("CONFIG", "DATA", "RUNTIME")}
    search = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.port": 0,
        "ServerApp.root_dir": folder,
        "ServerApp.allow_root": True,
        "IdentityProvider.token": secrets.token_hex(),
        "LabApp.expose_app_in_browser": True,
        "LabApp.open_browser": False,
        # These would ask other hosts.
        "LabApp.news_url": None,
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.extension_manager": "readonly",
    }
    settings = folder / "config/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    command = [sys.executable, "-m", "jupyterlab", *(f"--{key}={value}" for key, value in options.items())]
    environment = os.environ | paths | {"PATH": search, "IPYTHONDIR": str(folder / "ipython")}
    with (folder / "server.log").open("w") as log, sync_playwright() as playwright:
        server = subprocess.Popen(command, env=environment, cwd=folder, stdout=log, stderr=log)
        try:
            until(lambda: server.poll() is not None or list(folder.glob("runtime/jpserver-*-open.html")))
            assert server.poll() is None, (folder / "server.log").read_text()
            info = json.loads(next(folder.glob("runtime/jpserver-*.json")).read_text())
            expect.set_options(timeout=1000 * PATIENCE_SECONDS)
            browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
            with closing(Lab(folder, info, browser)) as lab:
                yield lab
        finally:
            server.terminate()
            server.wait()


class Lab:
    def __init__(self, folder, info, browser):
        self.folder, self.info = folder, info
        self.page = browser.new_page(viewport={"width": 1200, "height": 1500})
        self.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.page.on("dialog", lambda dialog: dialog.accept())
        self.page.set_default_timeout(1000 * PATIENCE_SECONDS)
        self.kernel = BlockingKernelClient(context=zmq.Context())
        self.errors, self.requests = [], []
        self.page.on("pageerror", lambda error: self.errors.append(error.stack))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.editor = self.page.locator(".tc-editor").first

    def open(self, *cells, name="editor.ipynb", minor=5):
        """Run the cells in a new notebook. Every notebook gives its cells the same ids, as a copy would."""
        notebook = nbformat.v4.new_notebook(nbformat_minor=minor)
        notebook.cells = [nbformat.v4.new_code_cell(code, id=f"cell-{i}") for i, code in enumerate(cells)]
        for cell in notebook.cells if minor < 5 else ():
            del cell["id"]
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
        nbformat.write(notebook, self.folder / name)
        self.visit(name)
        self.run_all()

    def visit(self, name):
        """Load the page of a notebook, and join its kernel."""
        self.name = name
        self.page.goto(f"{self.info['url']}doc/tree/{name}?reset&token={self.info['token']}")
        self.join()
        self.page.evaluate("jupyterapp.shell.collapseLeft()")

    def join(self):
        self.page.wait_for_function(
            f"{KERNEL}?.connectionStatus === 'connected' && {KERNEL}.status === 'idle'"
        )
        self.page.evaluate(f"{KERNEL}.info.then(() => 0)")
        self.close()
        self.kernel = BlockingKernelClient(context=zmq.Context())
        self.kernel.load_connection_file(
            self.folder / f"runtime/kernel-{self.page.evaluate(f'{KERNEL}.id')}.json"
        )
        self.kernel.start_channels(iopub=False, stdin=False, hb=False, control=False)

    def run_all(self):
        self.command("notebook:run-all-cells")
        self.settled()

    def restart(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        self.join()

    def shut_down(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")

    def saved(self):
        """The outputs with a picture, as the notebook's file has them."""
        cells = json.loads((self.folder / self.name).read_text() or "{}").get("cells", ())
        outputs = (output.get("data", {}) for cell in cells for output in cell["outputs"])
        return [
            {kind: "".join(text) for kind, text in data.items()} for data in outputs if "text/html" in data
        ]

    def close(self):
        # Left to the garbage collector, a context waits for its open sockets for ever.
        self.kernel.context.destroy(linger=0)

    def command(self, name, **arguments):
        self.page.evaluate(
            "([name, given]) => jupyterapp.commands.execute(name, given).then(() => 0)", [name, arguments]
        )

    def use_theme(self, theme):
        self.command("apputils:change-theme", theme=f"JupyterLab {theme}")
        expect(self.page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {theme}")
        expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)

    def run(self, code):
        reply = self.kernel.execute(code, silent=True, reply=True, timeout=PATIENCE_SECONDS)["content"]
        assert reply["status"] == "ok", reply

    def value(self, expression):
        """The value of an expression in the notebook's kernel."""
        path = self.folder / "value.pickle"
        self.run(
            f"import pathlib, pickle; pathlib.Path({str(path)!r}).write_bytes(pickle.dumps({expression}))"
        )
        return pickle.loads(path.read_bytes())

    def idle(self):
        """Wait until the kernel has answered every gesture."""
        expect(self.editor).to_have_attribute("aria-busy", "false")

    def settled(self):
        """Wait for the verdict and the remedies as well."""
        self.idle()
        expect(self.editor).to_have_attribute("data-state", "complete")

    @property
    def model(self):
        self.idle()
        return self.value("editor.model")

    def load(self, text):
        """Set the editor's model from Python."""
        self.idle()
        self.run(f"editor.model = tc.parse({text!r})")
        expect(self.editor).to_have_attribute("data-layout", str(self.value("editor._view['layout']")))

    def item(self, *key):
        return self.editor.locator(f"g[role=button][data-key={json.dumps(json.dumps(key))}]")

    def middle(self, *key):
        """On the screen, the centre of a variable, or a point a third of the way along an edge."""
        self.idle()
        return (
            self.item(*key)
            .locator(".tc-outline")
            .evaluate(
                """(shape) => {
                const box = shape.getBBox();
                const centre = { x: box.x + box.width / 2, y: box.y + box.height / 2 };
                const isEdge = shape.tagName === "path";
                const at = isEdge ? shape.getPointAtLength(shape.getTotalLength() / 3) : centre;
                const { x, y } = new DOMPoint(at.x, at.y).matrixTransform(shape.getScreenCTM());
                return [x, y];
            }"""
            )
        )

    def click(self, *key):
        self.page.mouse.click(*self.middle(*key), delay=HELD_MILLISECONDS)

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.wait_for_timeout(HELD_MILLISECONDS)
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.idle()

    def button(self, name):
        self.editor.get_by_role("button", name=name, exact=True).click(delay=HELD_MILLISECONDS)
        self.idle()

    def control(self, label):
        return self.editor.get_by_label(label, exact=True)

    def faults_of_layout(self):
        """Texts that overlap in the picture, and anything that is cut off."""
        return self.editor.evaluate(Path(__file__).with_name("layout_faults.js").read_text())
