// The whole editor. It shows `_view` and `_answer`, which Python sets, and sends gestures back.

// In milliseconds: how long the kernel may be silent before the editor says so.
const PATIENCE = 3000;
const OPEN_REMEDIES = 10;
const TOOLS = { move: "Move", edge: "Draw →", arc: "Draw ↔" };
const KEYS =
  "Tab selects. N adds a variable; Enter edits; Delete deletes; the arrow keys move. " +
  "O, M and L make it observed, measured or latent; X and Y the exposure or outcome. " +
  "E starts an edge and B a ↔, which Enter ends at another variable; so does a drag with Shift. " +
  "R reverses an edge and F fixes it. + and − zoom, as does Ctrl with the wheel, and 0 fits. " +
  "Ctrl+Z undoes, Ctrl+Shift+Z redoes and Ctrl+S saves the notebook.";
const NO_KERNEL = "This editor has lost its kernel. Run the cell again, and one click restores the drawing.";
const SILENT_KERNEL =
  "The kernel has not answered. While a cell runs, changes wait for it. If it was restarted or is gone, " +
  "run the cell again, and one click restores the drawing.";
// These leave the model as it is, so the verdict stays current.
const COSMETIC = new Set(["move", "nudge", "arrange", "label", "dismiss", "open"]);

const offerWords = ({ time, names }) =>
  `${new Date(1000 * time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}: ${names}`;

class Page {
  constructor(widget, host) {
    Object.assign(this, { widget, selected: null, pending: new Map(), unseen: [], view: widget.get("_view") });
    [this.canvas, this.inspector, this.source] = [new Canvas(this), new Inspector(this), new Source(this)];
    this.undo = button("Undo", () => this.send({ do: "undo" }));
    this.redo = button("Redo", () => this.send({ do: "redo" }));
    this.copy = button("Copy as Python", () => this.whenIdle(() => this.copyCode()));
    this.tools = Object.entries(TOOLS).map(([tool, words]) => button(words, () => this.use(tool), { "data-tool": tool }));
    const examples = actions("Example", (name) => this.send({ do: "example", name }));
    examples.show([[null, "Load an example…"], ...this.view.examples.map((name) => [name, name])]);
    this.earlier = actions("Earlier drawings", (index) => this.send({ do: "restore", index }));
    this.offered = html("span");
    const restore = button("Restore drawing", () => this.send({ do: "restore", index: this.view.offers[0].index }));
    this.offer = html("div", { class: "tc-row tc-offer" }, restore, this.offered);
    this.kernel = html("div", { class: "tc-error tc-kernel", role: "alert" });
    this.faults = html("div", { class: "tc-error tc-faults", role: "alert" });
    this.message = html("div", { class: "tc-row tc-message", role: "alert" });
    this.hints = html("div", { class: "tc-quiet", role: "status" });
    this.roles = Object.values(ROLES).map((role) => menu((name) => this.send({ do: "role", name, role })));
    this.state = html("span", { class: "tc-state", role: "status" });
    this.verdict = html("div", { class: "tc-verdict" });
    this.remedies = html("div", { class: "tc-remedies" });
    this.answer = html("div", { class: "tc-answer" }, this.verdict, this.remedies);
    const bar = [button("Add variable", () => this.add()), ...this.tools, this.undo, this.redo];
    const arrange = button("Arrange", () => this.send({ do: "arrange" }));
    this.root = html(
      "div",
      {
        class: "tc-editor",
        // A click anywhere in the editor keeps the focus here, and Jupyter leaves its keys alone.
        tabindex: -1,
        "data-lm-suppress-shortcuts": true,
        onkeydown: (event) => this.key(event),
        onpointerdown: (event) => this.hold(event),
        onfocusout: (event) => this.root.contains(event.relatedTarget) || this.canvas.forgetSource(),
      },
      html("style", {}, `.${this.view.snapshot}, img[src*="${this.view.snapshot}"] { display: none }`),
      this.offer,
      html("div", { class: "tc-row", role: "toolbar" }, ...bar, arrange, examples, this.copy, this.earlier),
      this.kernel,
      html("div", { class: "tc-panes" }, this.canvas.element, this.source.element),
      this.inspector.element,
      this.message,
      this.faults,
      this.hints,
      html("div", { class: "tc-quiet" }, this.view.legend),
      html("details", { class: "tc-quiet" }, html("summary", {}, "Keys"), KEYS),
      html(
        "div",
        { class: "tc-row tc-question" },
        labelled("Exposure", this.roles[0]),
        labelled("Outcome", this.roles[1]),
        this.state,
      ),
      this.answer,
    );
    host.append(this.root);
    this.use("move");
    this.show();
  }

  awaits(test) { return [...this.pending.values()].some(test); }
  variables() { return this.view.items.filter((item) => item.type === "variable"); }
  variable(name) { return this.variables().find((item) => item.name === name); }
  hint(...words) { this.hints.replaceChildren(...words); }

  item(key = this.selected) {
    const added = [...this.pending.values()].map((each) => each.added);
    return [...this.view.items, ...added].find((item) => item?.key === key);
  }

  // The page names the variable, so that its field takes the keys at once, however slow the kernel is.
  add(at = null) {
    let number = 1;
    while (this.item(`["variable", "V${number}"]`)) number++;
    const name = `V${number}`, key = `["variable", "${name}"]`;
    this.send({ do: "add", name, at }, { added: { type: "variable", key, name, kind: "observed", label: "" } });
    this.select(key);
    this.inspector.focus();
  }

  use(tool) {
    this.canvas.forgetSource();
    this.canvas.tool = this.root.dataset.tool = tool;
    for (const each of this.tools) each.setAttribute("aria-pressed", each.dataset.tool === tool);
  }

  select(key) {
    const isOther = key !== this.selected;
    if (isOther) this.inspector.commit();
    this.selected = key;
    this.canvas.annotate();
    this.inspector.draw(isOther);
  }

  act(gesture, details = {}, item = this.item(), accepted = null) {
    this.send({ do: gesture, type: item.type, name: item.name, ends: item.ends, ...details }, { accepted });
  }

  send(gesture, more = {}) {
    if (this.isLost && gesture.do !== "open") return this.show();
    this.source.commit();
    const id = Math.random().toString(36).slice(2);
    if (!this.pending.size) this.listen();
    // A refusal stays on show until the user does something new, and not just until the next reply.
    if (gesture.do !== "open") this.refusal = null;
    this.pending.set(id, { gesture, selected: this.selected, ...more });
    try {
      this.widget.send({ ...gesture, id });
    } catch {
      this.isLost = true;
    }
    this.showAnswer();
  }

  listen() {
    clearTimeout(this.watch);
    this.isSilent = false;
    this.watch = setTimeout(() => {
      this.isSilent = this.pending.size > 0;
      this.showAnswer();
    }, PATIENCE);
  }

  // The connection has closed, or has come back. Only a reply shows which.
  doubtKernel() {
    this.isLost = true;
    this.send({ do: "open" });
  }

  // Nothing moves or is replaced between a press and its click. An open menu never reports the release.
  hold(event) {
    if (event.button || event.target.closest("select")) return;
    [this.isHeld, this.refusal] = [true, null];
    const ended = new AbortController();
    const release = () => {
      ended.abort();
      setTimeout(() => {
        this.isHeld = false;
        for (const view of this.unseen.splice(0)) this.receive(view);
        this.show();
      });
    };
    for (const type of ["pointerup", "pointercancel", "blur"]) {
      window.addEventListener(type, release, { signal: ended.signal, capture: type !== "blur" });
    }
  }

  whenIdle(act) {
    this.inspector.commit();
    this.source.commit();
    if (this.awaits(({ gesture }) => gesture.do !== "open") && !this.isLost) this.send({ do: "open" }, { accepted: act });
    else act();
  }

  async copyCode() {
    const { code } = this.view;
    try {
      await navigator.clipboard.writeText(code);
      this.hint("Copied. Paste it in a cell, as in tc.editor(tc.parse(…)).");
    } catch {
      // Browsers give a page the clipboard only over HTTPS or from this computer.
      const area = html("textarea", { "aria-label": "The model as Python", readonly: true, rows: 4, cols: 60 }, code);
      this.hint("Press Ctrl+C to copy: ", area);
      area.select();
    }
  }

  // The notebook is saved at once, and again as what was on its way reaches the screen.
  async save(event) {
    this.inspector.commit();
    this.source.commit();
    this.saved = null;
    if (this.isSaving) return;
    const isAwaited = () => !this.kernel.textContent && (this.pending.size || !(this.currentAnswer() || this.view.error));
    try {
      this.isSaving = true;
      while (this.saved !== this.widget.get("_output") || (isAwaited() && this.root.isConnected)) {
        const isSaved = this.saved === this.widget.get("_output");
        this.saved = this.widget.get("_output");
        await (isSaved ? new Promise((go) => setTimeout(go, PAUSE)) : saveNotebook(this.widget, this.root, event));
      }
    } finally {
      this.isSaving = false;
    }
  }

  key(event) {
    event.stopPropagation();
    const letter = event.key.toLowerCase();
    if (!(event.ctrlKey || event.metaKey)) {
      if (event.target === this.root && this.canvas.key(event)) event.preventDefault();
    } else if (letter === "s") {
      event.preventDefault();
      this.save(event);
    } else if (["z", "y"].includes(letter) && !event.target.matches("input[type=text]")) {
      event.preventDefault();
      this.send({ do: letter === "y" || event.shiftKey ? "redo" : "undo" });
    }
  }

  receive(view) {
    if (this.isHeld) return void this.unseen.push(view);
    const done = this.pending.get(view.done);
    this.isLost = false;
    // Gestures are answered in order, so those before the one that is done are done too.
    for (const id of done ? [...this.pending.keys()] : []) {
      this.pending.delete(id);
      if (id === view.done) break;
    }
    if (done) this.listen();
    if (done && view.message) this.refusal = { ...view, takesFocus: done.gesture.do !== "text" };
    let isOther = false;
    if (done && view.select) {
      // Whatever was selected or awaited under the old name of a variable follows it to the new one.
      const old = done.gesture.do === "rename" ? this.variable(done.gesture.name)?.key : done.selected;
      for (const each of this.pending.values()) if (each.selected === old) each.selected = view.select;
      if (this.selected === old) [this.selected, isOther] = [view.select, done.gesture.do === "connect"];
    }
    this.view = view;
    if (!view.message) done?.accepted?.();
    this.show(isOther);
  }

  show(isOther = false) {
    if (this.isHeld) return;
    const { view } = this;
    this.keepingFocus(() => {
      this.root.dataset.layout = view.layout;
      [this.undo.disabled, this.redo.disabled, this.copy.disabled] = [!view.can_undo, !view.can_redo, !view.code];
      this.offer.hidden = !view.is_offering || !view.offers.length;
      this.offered.textContent = view.offers.length ? `This cell had a drawing on ${offerWords(view.offers[0])}.` : "";
      this.earlier.hidden = view.offers.length <= (this.offer.hidden ? 0 : 1);
      this.earlier.show([[null, "Earlier drawings…"], ...view.offers.map((each) => [each.index, offerWords(each)])]);
      this.faults.textContent = view.faults;
      this.source.draw(view);
      this.canvas.draw(view);
      this.inspector.draw(isOther);
      const names = [[null, "choose…"], ...this.variables().map(({ name }) => [name, name])];
      if (!this.pending.size) Object.values(ROLES).forEach((role, i) => this.roles[i].show(names, view[role]));
      this.showRefusal();
    });
    this.showAnswer();
  }

  // If the focused control goes, the keys would reach Jupyter while the user still looks at the editor.
  keepingFocus(change) {
    const active = hasFocus(this.root) && this.root.getRootNode().activeElement;
    change();
    if (!active || (hasFocus(this.root) && !active.matches(":focus"))) return;
    if (!active.isConnected || active.disabled || active.closest("[inert], [hidden]")) this.canvas.focus();
  }

  showRefusal() {
    if (this.refusal === this.shownRefusal) return;
    const { message, asked, takesFocus } = (this.shownRefusal = this.refusal) ?? {};
    const yes = button("Make the loop", () => this.send({ ...asked, feedback: true }));
    const replies = asked ? [yes, button("Cancel", () => this.send({ do: "dismiss" }))] : [];
    this.message.replaceChildren(...(message ? [html("span", { class: "tc-error" }, message), ...replies] : []));
    if (asked && takesFocus) yes.focus({ preventScroll: true });
  }

  // The verdict, only if it is about what the picture and the text show now.
  currentAnswer() {
    const answer = this.widget.get("_answer");
    const changing = this.source.typing || this.awaits(({ gesture }) => !COSMETIC.has(gesture.do));
    return answer.revision === this.view.revision && !changing && !this.view.error ? answer : null;
  }

  showAnswer() {
    const answer = this.currentAnswer(), isBusy = Boolean(this.source.typing || this.pending.size);
    this.root.setAttribute("aria-busy", isBusy);
    if (this.isHeld) return;
    this.root.dataset.state = !answer ? "stale" : answer.complete ? "complete" : "current";
    this.kernel.textContent = this.isLost ? NO_KERNEL : this.isSilent ? SILENT_KERNEL : "";
    this.source.area.readOnly = Boolean(this.isLost);
    const waiting = this.view.error ? "No verdict until the text can be read." : "Working out the verdict…";
    this.state.textContent = answer ? "" : this.kernel.textContent ? "No verdict without the kernel." : waiting;
    this.canvas.annotate();
    this.keepingFocus(() => {
      this.answer.inert = !answer;
      if (answer && answer !== this.answered) this.fillAnswer(answer);
    });
  }

  fillAnswer(answer) {
    if (answer.html !== this.answered?.html) this.verdict.innerHTML = answer.html;
    this.answered = answer;
    const apply = (index) => () => this.send({ do: "remedy", index, revision: answer.revision });
    const remedies = answer.remedies.map((words, index) =>
      html("li", {}, button("Apply", apply(index), { "aria-label": `Apply: ${words}` }), html("span", {}, words)),
    );
    const rest = remedies.splice(OPEN_REMEDIES);
    this.remedies.replaceChildren(html("p", {}, answer.remedy_summary), html("ul", {}, ...remedies));
    if (rest.length) this.remedies.append(html("details", {}, html("summary", {}, `${rest.length} more`), html("ul", {}, ...rest)));
  }
}

export default {
  initialize({ model }) {
    model.on("change:_output", () => keepOutputCurrent(model));
    keepOutputCurrent(model);
  },

  render({ model, el }) {
    const page = new Page(model, el);
    const handlers = Object.entries({
      "change:_view": () => page.receive(model.get("_view")),
      "change:_answer": () => page.showAnswer(),
      comm_live_update: () => page.doubtKernel(),
      "comm:close": () => page.doubtKernel(),
    });
    for (const [name, handler] of handlers) model.on(name, handler);
    keepOutputCurrent(model);
    page.send({ do: "open" });
    return () => {
      for (const [name, handler] of handlers) model.off(name, handler);
      page.canvas.resizing.disconnect();
    };
  },
};
