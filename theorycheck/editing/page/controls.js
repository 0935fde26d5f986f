// Native controls, which the keyboard and screen readers already know. Children that are strings stay text.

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

// `options` are [value, words]; a value need not be a string.
function menu(options, chosen, choose) {
  const select = html("select", { onchange: () => choose(options[select.selectedIndex][0]) });
  select.append(...options.map(([, words]) => html("option", {}, words)));
  select.selectedIndex = Math.max(0, options.findIndex(([value]) => value === chosen));
  return select;
}

// Replaces controls without taking the keyboard from the user.
function refill(parent, children) {
  const active = parent.getRootNode().activeElement;
  const name = (control) => control.getAttribute("aria-label") ?? control.textContent;
  const focused = parent.contains(active) ? name(active) : null;
  parent.replaceChildren(...children);
  [...parent.querySelectorAll("input, select, button")].find((control) => name(control) === focused)?.focus();
}

// The selected variable or edge, as a row of controls.
class Inspector {
  constructor(page) {
    this.page = page;
    this.element = html("div", { class: "tc-row tc-inspector", role: "group", "aria-label": "The selection" });
    // What was typed and not yet accepted, which outlives a refusal.
    this.drafts = new Map();
  }

  focus() {
    this.element.querySelector("input, button")?.focus();
    this.element.querySelector("input")?.select();
  }

  draw() {
    const item = this.page.item();
    const shown = JSON.stringify([item, this.page.view.items.map((each) => each.key)]);
    if (item?.key !== this.key) this.drafts.clear();
    if (shown === this.shown) return;
    [this.key, this.shown, this.redrawing] = [item?.key, shown, true];
    const hint = html("span", { class: "tc-quiet" }, "Select a variable or an edge. Double-click to add a variable.");
    refill(this.element, item ? [...this[item.type](item), button("Delete", () => this.page.act("delete"))] : [hint]);
    this.redrawing = false;
  }

  field(words, value, placeholder, gesture) {
    const [key, item] = [JSON.stringify([words, value]), this.page.item()];
    const input = html("input", { type: "text", placeholder, spellcheck: false });
    input.value = this.drafts.get(key) ?? value;
    let sent = input.value;
    const commit = () => {
      if (input.value === sent || this.redrawing) return;
      sent = input.value;
      this.page.act(gesture, { text: sent }, item, () => this.drafts.delete(key));
    };
    input.addEventListener("input", () => this.drafts.set(key, input.value));
    input.addEventListener("change", commit);
    input.addEventListener("keydown", (event) => {
      if (event.key === "Enter") commit();
      if (event.key !== "Escape") return;
      input.value = value;
      this.drafts.delete(key);
      this.page.canvas.drawn.get(item.key)?.element.focus();
    });
    return labelled(words, input);
  }

  variable(item) {
    const { page } = this;
    const others = page.variables().filter((each) => each !== item).map(({ name }) => [name, name]);
    const link = (words, type) => {
      const select = menu([[null, "…"], ...others], null, (other) => {
        select.selectedIndex = 0;
        if (other !== null) page.canvas.join(item.name, other, type);
      });
      return labelled(words, select);
    };
    const kinds = Object.values(KINDS).map((kind) => [kind, kind]);
    return [
      this.field("Name", item.name, "", "rename"),
      this.field("Label", item.label, "Y_0", "label"),
      labelled("Kind", menu(kinds, item.kind, (kind) => page.act("kind", { kind }))),
      link("Edge to", "edge"),
      link("Hidden cause with", "arc"),
    ];
  }

  edge(item) {
    const { page } = this;
    const fixed = html("input", { type: "checkbox", onchange: () => page.act("fix", { on: fixed.checked }) });
    fixed.checked = item.fixed;
    const others = page.view.items.filter((each) => each.type === "edge" && each !== item);
    const ties = [[null, "none"], ...others.map((each) => [each, each.title])];
    const partner = others.find((each) => each.key === item.tied) ?? null;
    return [
      html("b", {}, item.title),
      this.field("Weight", item.weight, "its own symbol", "weigh"),
      labelled("Fixed", fixed),
      labelled("Tied to", menu(ties, partner, (other) => page.act("tie", { to: other?.ends ?? null }))),
      button("Reverse", () => page.act("reverse")),
    ];
  }

  arc(item) {
    return [html("b", {}, item.title), html("span", { class: "tc-quiet" }, "one hidden cause of just these two")];
  }
}
