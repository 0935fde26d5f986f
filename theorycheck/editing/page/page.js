// The whole editor. It shows `_view` and `_answer`, which Python sets, and sends gestures back.

// In milliseconds: the pause in typing after which the text is read.
const PAUSE = 250;
const OPEN_REMEDIES = 10;
const TOOLS = { move: "Move", edge: "Draw →", arc: "Draw ↔" };
const KEYS =
  "Tab selects. N adds a variable; Enter edits; Delete deletes; the arrow keys move. " +
  "O, M and L make it observed, measured or latent; X and Y the exposure or outcome. " +
  "E starts an edge and B a ↔, which Enter ends at another variable; so does a drag with Shift. " +
  "R reverses an edge and F fixes it. Ctrl+Z undoes and Ctrl+Shift+Z redoes.";
// These leave the model as it is, so the verdict stays current.
const COSMETIC = new Set(["move", "nudge", "arrange", "label", "dismiss"]);

class Page {
  constructor(widget, host) {
    Object.assign(this, { widget, selected: null, pending: new Map(), view: widget.get("_view") });
    [this.canvas, this.inspector] = [new Canvas(this), new Inspector(this)];
    this.undo = button("Undo", () => this.send({ do: "undo" }));
    this.redo = button("Redo", () => this.send({ do: "redo" }));
    this.tools = Object.entries(TOOLS).map(([tool, words]) => button(words, () => this.use(tool), { "data-tool": tool }));
    const examples = menu([[null, "Load an example…"], ...this.view.examples.map((name) => [name, name])], null, (name) => {
      examples.selectedIndex = 0;
      if (name !== null) this.send({ do: "example", name });
    });
    examples.setAttribute("aria-label", "Example");
    this.text = html("textarea", { "aria-label": "The model's text", spellcheck: false, oninput: () => this.typed() });
    this.error = html("div", { class: "tc-error tc-text-error", role: "alert" });
    this.message = html("div", { class: "tc-row tc-message", role: "alert" });
    this.hints = html("div", { class: "tc-quiet", role: "status" });
    this.roles = html("div", { class: "tc-row" });
    this.state = html("span", { class: "tc-state", role: "status" });
    this.verdict = html("div", { class: "tc-verdict" });
    this.remedies = html("div", { class: "tc-remedies" });
    this.answer = html("div", { class: "tc-answer" }, this.verdict, this.remedies);
    const bar = [button("Add variable", () => this.add()), ...this.tools, this.undo, this.redo];
    const arrange = button("Arrange", () => this.send({ do: "arrange" }));
    this.root = html(
      "div",
      // Jupyter would take single letters, and Ctrl+Z, for its own commands.
      { class: "tc-editor", "data-lm-suppress-shortcuts": true, onkeydown: (event) => this.key(event) },
      html("style", {}, `.${this.view.snapshot} { display: none }`),
      html("div", { class: "tc-row", role: "toolbar" }, ...bar, arrange, examples),
      html(
        "div",
        { class: "tc-panes" },
        html("div", { class: "tc-picture" }, this.canvas.element),
        html("div", { class: "tc-source-text" }, this.text, this.error),
      ),
      this.message,
      this.inspector.element,
      this.hints,
      html("div", { class: "tc-quiet" }, this.view.legend),
      html("details", { class: "tc-quiet" }, html("summary", {}, "Keys"), KEYS),
      html("div", { class: "tc-row tc-question" }, this.roles, this.state),
      this.answer,
    );
    host.append(this.root);
    this.use("move");
    this.showView();
  }

  item() { return this.view.items.find((item) => item.key === this.selected); }
  variables() { return this.view.items.filter((item) => item.type === "variable"); }
  variable(name) { return this.variables().find((item) => item.name === name); }
  hint(words) { this.hints.textContent = words; }
  add(at = null) { this.send({ do: "add", at }, () => this.inspector.focus()); }

  use(tool) {
    this.canvas.tool = this.root.dataset.tool = tool;
    for (const each of this.tools) each.setAttribute("aria-pressed", each.dataset.tool === tool);
  }

  select(key) {
    // A field's text belongs to what was selected while it was typed.
    if (key !== this.selected) this.inspector.element.querySelector("input:focus")?.blur();
    this.selected = key;
    this.canvas.annotate();
    this.inspector.draw();
  }

  act(gesture, details = {}, item = this.item(), accepted = null) {
    this.send({ do: gesture, type: item.type, name: item.name, ends: item.ends, ...details }, accepted);
  }

  send(gesture, accepted = null) {
    if (this.typing) this.readText();
    const id = Math.random().toString(36).slice(2);
    this.pending.set(id, { gesture: gesture.do, accepted, selected: this.selected });
    this.widget.send({ ...gesture, id });
    this.showAnswer();
  }

  typed() {
    clearTimeout(this.typing);
    this.typing = setTimeout(() => this.readText(), PAUSE);
    this.showAnswer();
  }

  readText() {
    clearTimeout(this.typing);
    this.typing = null;
    this.send({ do: "text", text: this.text.value });
  }

  key(event) {
    event.stopPropagation();
    const letter = event.key.toLowerCase();
    if (!(event.ctrlKey || event.metaKey) || !["z", "y"].includes(letter) || event.target.matches("input[type=text]")) return;
    event.preventDefault();
    this.send({ do: letter === "y" || event.shiftKey ? "redo" : "undo" });
  }

  showView() {
    const view = (this.view = this.widget.get("_view"));
    const done = this.pending.get(view.done);
    // Gestures are answered in order, so those before the one that is done are done too.
    for (const id of done ? [...this.pending.keys()] : []) {
      this.pending.delete(id);
      if (id === view.done) break;
    }
    if (view.select && done?.selected === this.selected) this.selected = view.select;
    const typing = this.typing || [...this.pending.values()].some(({ gesture }) => gesture === "text");
    if (!typing && this.text.value !== view.text) this.text.value = view.text;
    this.root.dataset.layout = view.layout;
    this.error.textContent = view.error;
    this.text.setAttribute("aria-invalid", Boolean(view.error));
    [this.undo.disabled, this.redo.disabled] = [!view.can_undo, !view.can_redo];
    this.canvas.draw(view);
    this.inspector.draw();
    const names = [[null, "choose…"], ...this.variables().map(({ name }) => [name, name])];
    const role = (words, role) =>
      labelled(words, menu(names, view[role], (name) => this.send({ do: "role", name, role })));
    refill(this.roles, [role("Exposure", "exposure"), role("Outcome", "outcome")]);
    this.showMessage(view, done);
    if (!view.message) done?.accepted?.();
    this.showAnswer();
  }

  showMessage(view, done) {
    const reply = (gesture) => () => {
      this.canvas.svg.focus({ preventScroll: true });
      this.send(gesture);
    };
    const yes = button("Make the loop", reply({ ...view.asked, feedback: true }));
    const replies = view.asked ? [yes, button("Cancel", reply({ do: "dismiss" }))] : [];
    this.message.replaceChildren(...(view.message ? [html("span", { class: "tc-error" }, view.message), ...replies] : []));
    if (view.asked && done && done.gesture !== "text") yes.focus({ preventScroll: true });
    // A refused gesture leaves its control showing what was asked for.
    if (view.message && done) {
      this.inspector.shown = null;
      this.inspector.draw();
    }
  }

  // The verdict, only if it is about what the picture and the text show now.
  currentAnswer() {
    const answer = this.widget.get("_answer");
    const changing = this.typing || [...this.pending.values()].some(({ gesture }) => !COSMETIC.has(gesture));
    return answer.revision === this.view.revision && !changing && !this.view.error ? answer : null;
  }

  showAnswer() {
    const answer = this.currentAnswer();
    this.root.dataset.state = !answer ? "stale" : answer.complete ? "complete" : "current";
    this.root.setAttribute("aria-busy", Boolean(this.typing || this.pending.size));
    this.answer.inert = !answer;
    const waiting = this.view.error ? "No verdict until the text can be read." : "Working out the verdict…";
    this.state.textContent = answer ? "" : waiting;
    this.canvas.annotate();
    if (!answer || answer === this.answered) return;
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
  render({ model, el }) {
    const page = new Page(model, el);
    const [showView, showAnswer] = [() => page.showView(), () => page.showAnswer()];
    model.on("change:_view", showView);
    model.on("change:_answer", showAnswer);
    model.send({ do: "open" });
    return () => {
      model.off("change:_view", showView);
      model.off("change:_answer", showAnswer);
      page.canvas.resizing.disconnect();
    };
  },
};
