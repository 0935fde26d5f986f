// The model's text, with the numbers of its lines and its mistake.

// In milliseconds: the pause in typing after which the text is read.
const PAUSE = 250;

class Source {
  constructor(page) {
    this.page = page;
    this.numbers = html("div", { class: "tc-numbers", "aria-hidden": true });
    this.area = html("textarea", {
      "aria-label": "The model's text",
      spellcheck: false,
      wrap: "off",
      onbeforeinput: () => (this.wasReplaced = this.area.selectionEnd - this.area.selectionStart === this.area.value.length),
      oninput: (event) => this.typed(event),
      onscroll: () => (this.numbers.scrollTop = this.area.scrollTop),
    });
    this.error = html("div", { class: "tc-error tc-text-error", role: "alert", onclick: () => this.reveal() });
    const lines = html("div", { class: "tc-lines" }, this.numbers, this.area);
    this.element = html("div", { class: "tc-source-text" }, lines, this.error);
  }

  typed(event) {
    // Typing keeps its own line in view, and after a paste the mistake can be anywhere.
    this.isPasted = event.inputType === "insertFromPaste" || event.data?.length > 1 || this.wasReplaced;
    clearTimeout(this.typing);
    this.typing = setTimeout(() => this.commit(), PAUSE);
    this.number();
    this.page.showAnswer();
  }

  commit() {
    if (!this.typing) return;
    clearTimeout(this.typing);
    this.typing = null;
    this.page.send({ do: "text", text: this.area.value });
  }

  draw(view) {
    const isAhead = this.typing || this.page.awaits(({ gesture }) => gesture.do === "text");
    if (!isAhead && this.area.value !== view.text) this.area.value = view.text;
    const isNew = view.error && view.error !== this.error.textContent;
    this.error.textContent = view.error;
    this.area.setAttribute("aria-invalid", Boolean(view.error));
    this.line = Number(view.error.match(/^line (\d+)/)?.[1]);
    this.number();
    if (isNew && (this.isPasted || !hasFocus(this.area))) this.reveal();
    if (isNew && hasFocus(this.area)) this.error.scrollIntoView({ block: "nearest" });
  }

  number() {
    const count = this.area.value.split("\n").length;
    const numbers = (from, to) => Array.from({ length: Math.max(0, to - from + 1) }, (_, i) => `${from + i}\n`).join("");
    const marked = this.line <= count ? [html("mark", {}, `${this.line}`), `\n${numbers(this.line + 1, count)}`] : [];
    this.numbers.replaceChildren(numbers(1, marked.length ? this.line - 1 : count), ...marked, "\n\n");
    this.numbers.scrollTop = this.area.scrollTop;
  }

  reveal() {
    const mark = this.numbers.querySelector("mark");
    if (mark) this.area.scrollTop = this.numbers.scrollTop = mark.offsetTop - this.area.clientHeight / 2;
  }
}
