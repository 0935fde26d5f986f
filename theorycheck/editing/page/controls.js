// Native controls, which the keyboard and screen readers already know. Children that are strings stay text.
// A control is made once and then updated: one that was replaced would lose the focus, or a click under way.

function html(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

const button = (words, onclick, attributes = {}) => html("button", { type: "button", onclick, ...attributes }, words);
const labelled = (words, control) => {
  control.setAttribute("aria-label", words);
  return html("label", {}, words, control);
};
const hasFocus = (element) => element.contains(element.getRootNode().activeElement);

// `select.show` takes options as [value, words], and the chosen value. A value need not be a string.
function menu(choose) {
  let options = [];
  const select = html("select", { onchange: () => choose(options[select.selectedIndex][0]) });
  select.show = (wanted, chosen = null) => {
    if (JSON.stringify(wanted) !== JSON.stringify(options)) {
      select.replaceChildren(...wanted.map(([, words]) => html("option", {}, words)));
    }
    options = wanted;
    const index = Math.max(0, options.findIndex(([value]) => value === chosen));
    if (select.selectedIndex !== index) select.selectedIndex = index;
  };
  return select;
}

// A menu of things to do, whose first line is its title.
function actions(words, act) {
  const select = menu((value) => {
    select.selectedIndex = 0;
    if (value !== null) act(value);
  });
  select.setAttribute("aria-label", words);
  return select;
}

const GAUSSIAN_MARKS = ["gaussian", "gaussian_error"];

// The selected variable or edge, as a row of controls.
class Inspector {
  constructor(page) {
    this.page = page;
    this.element = html("div", { class: "tc-row tc-inspector", role: "group", "aria-label": "The selection" });
    this.name = this.field("", "rename");
    this.label = this.field("Y_0", "label");
    this.weight = this.field("its own symbol", "weigh");
    this.variances = ["noise", "error"].map((of) => this.field("unknown", "variance", { of }));
    this.covariance = this.field("unknown", "covary");
    this.constraint = this.field("beta(X -> Y) > 0", "assume");
    this.constraint.classList.add("tc-wide");
    this.gaussian = GAUSSIAN_MARKS.map((mark) =>
      html("input", { type: "checkbox", onchange: (event) => page.act("gaussian", { mark, on: event.target.checked }) }),
    );
    const assumed = (words, i) => [labelled(`Gaussian ${words.toLowerCase()}`, this.gaussian[i]), labelled(`${words} variance`, this.variances[i])];
    this.errors = html("span", { class: "tc-row" }, ...assumed("Error", 1));
    this.kind = menu((kind) => page.act("kind", { kind }));
    this.links = ["edge", "arc"].map((type) => actions("", (other) => page.canvas.join(page.item().name, other, type)));
    this.fixed = html("input", { type: "checkbox", onchange: () => page.act("fix", { on: this.fixed.checked }) });
    this.tie = menu((key) => page.act("tie", { to: page.item(key)?.ends ?? null }));
    this.title = html("b");
    const remove = button("Delete", () => page.act("delete"));
    this.rows = {
      none: [
        labelled("Add a constraint", this.constraint),
        html("span", { class: "tc-quiet" }, "Select a variable or an edge. Double-click to add a variable."),
      ],
      variable: [
        labelled("Name", this.name),
        labelled("Label", this.label),
        labelled("Kind", this.kind),
        labelled("Edge to", this.links[0]),
        labelled("Confounded with", this.links[1]),
        remove,
        html("span", { class: "tc-row" }, ...assumed("Noise", 0), this.errors),
      ],
      edge: [
        this.title,
        labelled("Weight", this.weight),
        labelled("Fixed", this.fixed),
        labelled("Tied to", this.tie),
        button("Reverse", () => page.act("reverse")),
        remove,
      ],
      arc: [
        this.title,
        html("span", { class: "tc-quiet" }, "any dependence of the two noises"),
        labelled("Known covariance", this.covariance),
        remove,
      ],
    };
  }

  focus() {
    this.element.querySelector("input, button")?.focus();
    this.element.querySelector("input")?.select();
  }

  // Send what has been typed, for the item that was selected while it was.
  commit() {
    for (const field of [this.name, this.label, this.weight, ...this.variances, this.covariance, this.constraint]) field.commit();
  }

  field(placeholder, gesture, details = {}) {
    const input = html("input", { type: "text", placeholder, spellcheck: false });
    // What was typed stays until it is accepted, and so outlives a refusal.
    let item, accepted, sent, isTyped;
    input.show = (shown, value, isOther) => {
      [item, accepted] = [shown, value];
      if (isTyped && !isOther) return;
      if (input.value !== value) input.value = value;
      [sent, isTyped] = [value, false];
    };
    input.commit = () => {
      if (!isTyped || input.value === sent) return;
      const text = (sent = input.value);
      this.page.act(gesture, { text, ...details }, item, () => (isTyped &&= input.value !== text));
    };
    input.addEventListener("input", () => (isTyped = true));
    input.addEventListener("blur", input.commit);
    input.addEventListener("keydown", (event) => {
      if (event.key === "Enter") input.commit();
      if (event.key !== "Escape") return;
      input.show(item, accepted, true);
      this.page.canvas.focus();
    });
    return input;
  }

  // `isOther` says that the user has selected something else, and not that the same has a new name.
  draw(isOther = false) {
    const { page } = this, item = page.item(), type = item?.type ?? "none";
    // Until every gesture is answered, the controls are newer than the model.
    if (!isOther && type === this.type && page.pending.size) return;
    if (type !== this.type) this.element.replaceChildren(...this.rows[(this.type = type)]);
    this.title.textContent = item?.title ?? "";
    const others = page.view.items.filter((each) => each.type === type && each.key !== item.key);
    if (type === "variable") {
      this.name.show(item, item.name, isOther);
      this.label.show(item, item.label, isOther);
      this.kind.show(Object.values(KINDS).map((kind) => [kind, kind]), item.kind);
      this.gaussian.forEach((box, i) => (box.checked = Boolean(item.marks?.includes(GAUSSIAN_MARKS[i]))));
      [item.noise, item.error].forEach((text, i) => this.variances[i].show(item, text ?? "", isOther));
      this.errors.hidden = item.kind !== "measured";
      for (const link of this.links) link.show([[null, "…"], ...others.map(({ name }) => [name, name])]);
    } else if (type === "edge") {
      this.weight.show(item, item.weight, isOther);
      this.fixed.checked = item.fixed;
      this.tie.show([[null, "none"], ...others.map((each) => [each.key, each.title])], item.tied);
    } else if (type === "arc") {
      this.covariance.show(item, item.covariance, isOther);
    } else {
      this.constraint.show({}, "", isOther);
    }
  }
}
