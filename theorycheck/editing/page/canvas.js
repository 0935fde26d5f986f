// The picture: it places the markup that Python drew, and turns the pointer and keys into gestures.

const SVG = "http://www.w3.org/2000/svg";
// In pixels: a press that moves less is a click; an arrow key's step; the room around the graph.
const DRAG = 4, STEP = 20, ROOM = 50;
// The pane is never smaller than this, nor taller than TALLEST or that SHARE of the window.
const LEAST = { width: 320, height: 260 }, TALLEST = 640, SHARE = 0.6;
// One step of zoom, and its limits.
const ZOOM = 1.3, ZOOMS = [0.05, 3];
const ZOOM_KEYS = { "+": ZOOM, "=": ZOOM, "-": 1 / ZOOM, 0: null };
const KINDS = { o: "observed", m: "measured", l: "latent" }, ROLES = { x: "exposure", y: "outcome" };
const ARROW_KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const BADGES = {
  exposure: '<path d="M-4,-5 L5,0 L-4,5 Z"/>',
  outcome: '<circle r="5" class="tc-ring"/><circle r="2.5"/>',
};
const WEIGHT_WORDS = { holds: "weight identified", fails: "weight not identified", undecided: "weight undecided" };

function shape(tag, attributes = {}) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

class Canvas {
  constructor(page) {
    this.page = page;
    this.svg = shape("svg", { class: "tc-canvas", tabindex: 0, role: "group", "aria-label": "The graph" });
    this.scroller = html("div", { class: "tc-scroller" }, this.svg);
    const zoom = (sign, words, factor) => button(sign, () => this.zoomBy(factor), { "aria-label": words, title: words });
    const zooms = [zoom("+", "Zoom in", ZOOM), zoom("−", "Zoom out", 1 / ZOOM), zoom("Fit", "Fit", null)];
    this.element = html("div", { class: "tc-picture" }, this.scroller, html("div", { class: "tc-zoom" }, ...zooms));
    const wheel = (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoomBy(ZOOM ** Math.max(-1, Math.min(1, -event.deltaY / 100)), event);
    };
    this.scroller.addEventListener("wheel", wheel, { passive: false });
    this.tool = "move";
    this.drawn = new Map();
    this.svg.addEventListener("pointerdown", (event) => this.press(event));
    // `press` gives the focus, to a variable rather than to an edge that ends on it.
    this.svg.addEventListener("mousedown", (event) => event.preventDefault());
    this.svg.addEventListener("pointermove", (event) => this.drag(event));
    this.svg.addEventListener("pointerup", (event) => this.release(event));
    this.svg.addEventListener("pointercancel", () => this.cancel());
    this.svg.addEventListener("dblclick", (event) => {
      if (this.itemAt(event)) page.inspector.focus();
      else page.add(this.point(event));
    });
    this.svg.addEventListener("keydown", (event) => this.key(event) && event.preventDefault());
    this.resizing = new ResizeObserver(() => requestAnimationFrame(() => this.frame()));
    this.resizing.observe(this.element);
  }

  draw(view) {
    // A variable that was dragged stays where it was dropped until the reply comes.
    const isMoving = this.page.awaits(({ gesture }) => gesture.do === "move");
    if (view === this.view && (isMoving || !this.isDisturbed)) return;
    const focused = hasFocus(this.svg);
    if (view.layout !== this.view?.layout) this.box = this.zoom = null;
    [this.view, this.isDisturbed, this.drawn] = [view, false, new Map()];
    [this.shading, this.rubber] = [shape("g", { class: "tc-groups" }), shape("g", { class: "tc-rubber" })];
    const items = view.items.map((item) => {
      const element = shape("g", { class: `tc-${item.type}`, tabindex: 0, role: "button", "data-key": item.key });
      element.innerHTML = item.markup;
      const outline = element.querySelector(":not([data-rim])").cloneNode();
      outline.setAttribute("class", "tc-outline");
      element.prepend(shape("title"), outline);
      for (const role of item.roles?.filter((role) => role in BADGES) ?? []) {
        const badge = shape("g", { class: "tc-badge", transform: `translate(${item.corner})` });
        badge.innerHTML = BADGES[role];
        element.append(badge);
      }
      element.addEventListener("focus", () => this.page.select(item.key));
      this.drawn.set(item.key, { item, element });
      return element;
    });
    const layer = shape("g", { transform: `translate(${view.shift})`, ...view.font });
    const tags = view.items.filter((item) => item.tag).map((item) => {
      const element = shape("g", { class: "tc-tag", "data-key": item.key, "aria-hidden": true });
      element.innerHTML = item.tag;
      return element;
    });
    layer.append(this.shading, this.rubber, ...items, ...tags);
    // The focus must not leave the editor with the element that has it.
    if (focused) this.svg.focus({ preventScroll: true });
    this.svg.replaceChildren(layer);
    this.frame();
    this.annotate();
    if (focused) this.focus();
  }

  focus() {
    (this.drawn.get(this.page.selected)?.element ?? this.svg).focus({ preventScroll: true });
  }

  // The frame only grows while the user edits, so that the picture does not jump.
  frame() {
    const room = this.element.clientWidth - 2;
    if (!this.view || room <= 0) return;
    if (room !== this.room) this.box = null;
    const [[x, y], [width, height]] = [this.view.shift, this.view.size];
    const margin = (length, least) => (this.box ? 0 : Math.max(ROOM / 2, (least - length) / 2));
    const [dx, dy] = [margin(width, Math.max(room, LEAST.width)), margin(height + ROOM, LEAST.height)];
    const wanted = [x - dx, y - dy, x + width + dx, y + height + dy];
    this.box = wanted.map((side, i) => (i < 2 ? Math.min : Math.max)(side, this.box?.[i] ?? side));
    this.room = room;
    const [left, top, right, bottom] = this.box;
    const tallest = Math.max(LEAST.height, Math.min(TALLEST, SHARE * window.innerHeight));
    const fitting = Math.min(1, room / (right - left), tallest / (bottom - top));
    const high = Math.max(LEAST.height, Math.min(tallest, (bottom - top) * fitting));
    this.scale = this.zoom ?? fitting;
    // The canvas fills the pane, so that a variable can be put anywhere in it.
    const [wide, tall] = [Math.max(right - left, room / this.scale), Math.max(bottom - top, high / this.scale)];
    this.svg.setAttribute("viewBox", `${(left + right - wide) / 2} ${(top + bottom - tall) / 2} ${wide} ${tall}`);
    this.svg.style.width = `${Math.floor(wide * this.scale)}px`;
    this.svg.style.height = `${Math.floor(tall * this.scale)}px`;
    this.scroller.style.height = `${Math.floor(high) + 2}px`;
  }

  // About the pointer, or else the middle of the pane. With no factor, the whole graph fits again.
  zoomBy(factor, pointer = null) {
    const pane = this.scroller.getBoundingClientRect();
    const { clientX, clientY } = pointer ?? { clientX: pane.x + pane.width / 2, clientY: pane.y + pane.height / 2 };
    const [x, y] = this.point({ clientX, clientY });
    this.zoom = factor && Math.max(ZOOMS[0], Math.min(ZOOMS[1], this.scale * factor));
    if (!factor) this.box = null;
    this.frame();
    const moved = new DOMPoint(x, y).matrixTransform(this.svg.getScreenCTM());
    this.scroller.scrollBy(moved.x - clientX, moved.y - clientY);
  }

  // The selection, and what the verdict says of each edge, if it is about this graph.
  annotate() {
    const answer = this.page.currentAnswer();
    const grouped = new Set(answer?.grouped);
    this.shading?.replaceChildren();
    for (const [key, { item, element }] of this.drawn) {
      const status = answer?.weights[key] ?? "";
      const words = [item.words, WEIGHT_WORDS[status], grouped.has(key) && "in a group"].filter(Boolean).join("; ");
      element.dataset.weight = status;
      element.firstChild.textContent = words;
      element.setAttribute("aria-label", words);
      element.setAttribute("aria-pressed", key === this.page.selected);
      element.classList.toggle("tc-source", item.name !== undefined && item.name === this.source?.name);
      if (grouped.has(key)) this.shading.append(element.querySelector(".tc-outline").cloneNode());
    }
  }

  point(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [x, y];
  }

  itemAt(event) {
    const under = this.svg.getRootNode().elementsFromPoint(event.clientX, event.clientY);
    const items = under.map((element) => this.drawn.get(element.closest("[data-key]")?.dataset.key)?.item);
    return items.find((item) => item?.type === "variable") ?? items.find(Boolean);
  }

  press(event) {
    if (event.button) return;
    const item = this.itemAt(event);
    this.page.select(item?.key ?? null);
    this.focus();
    if (item?.type !== "variable") return this.forgetSource();
    const tool = event.shiftKey && this.tool === "move" ? "edge" : this.tool;
    this.pressed = { item, tool, start: this.point(event), moved: false };
    this.svg.setPointerCapture(event.pointerId);
  }

  drag(event) {
    if (!this.pressed) return;
    const { item, tool, start } = this.pressed;
    const here = this.point(event), offset = here.map((value, i) => value - start[i]);
    this.pressed.moved ||= Math.hypot(...offset) > DRAG;
    if (!this.pressed.moved) return;
    this.forgetSource();
    if (tool !== "move") return this.stretch([item.at], here);
    this.isDisturbed = true;
    this.pressed.at = item.at.map((value, i) => value + offset[i]);
    this.drawn.get(item.key).element.setAttribute("transform", `translate(${offset})`);
    const links = this.view.items.filter((each) => each.ends?.includes(item.name));
    for (const element of this.svg.querySelectorAll("[data-key]")) {
      if (links.some(({ key }) => key === element.dataset.key)) element.style.visibility = "hidden";
    }
    const neighbours = links.map(({ ends }) => ends.find((name) => name !== item.name));
    this.stretch(neighbours.map((name) => this.page.variable(name).at), this.pressed.at);
  }

  stretch(starts, end) {
    const local = (point) => point.map((value, i) => value - this.view.shift[i]);
    this.rubber.replaceChildren(...starts.map((start) => shape("path", { d: `M${local(start)} L${local(end)}` })));
  }

  release(event) {
    if (!this.pressed) return;
    const { item, tool, moved, at } = this.pressed, target = this.itemAt(event);
    this.pressed = null;
    this.rubber.replaceChildren();
    if (moved && tool === "move") this.page.send({ do: "move", name: item.name, at });
    else if (moved && target?.type === "variable" && target.key !== item.key) this.join(item.name, target.name, tool);
    else if (!moved && (this.source || tool !== "move")) this.pick(item.name, tool);
  }

  cancel() {
    this.pressed = null;
    this.rubber.replaceChildren();
    this.forgetSource();
    this.draw(this.view);
  }

  // An edge that was begun is given up.
  forgetSource() {
    if (!this.source) return;
    this.source = null;
    this.page.hint();
    this.annotate();
  }

  // Two clicks, or two keys, draw an edge as a drag does.
  pick(name, tool) {
    if (this.source?.name === name) return this.cancel();
    if (this.source) return this.join(this.source.name, name, this.source.tool);
    this.source = { name, tool };
    this.page.hint(`From ${name}: click the other variable, or Tab to it and press Enter. Escape cancels.`);
    this.annotate();
  }

  join(parent, child, type) {
    this.forgetSource();
    this.page.send({ do: "connect", type, ends: [parent, child] });
  }

  // Whether the key meant something.
  key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return false;
    const { page } = this, item = page.item(), letter = event.key.toLowerCase();
    const name = item?.name;
    if (event.key === "Escape" && (this.source || this.pressed)) this.cancel();
    else if (event.key === "Escape") page.select(null);
    else if (letter === "n") page.add();
    else if (event.key in ZOOM_KEYS) this.zoomBy(ZOOM_KEYS[event.key]);
    else if (!item) return false;
    else if (event.key === "Delete" || event.key === "Backspace") page.act("delete");
    else if (event.key === "Enter" && this.source && name !== undefined) this.pick(name);
    else if (event.key === "Enter" || event.key === "F2") page.inspector.focus();
    else if (item.type === "edge" && letter === "r") page.act("reverse");
    else if (item.type === "edge" && letter === "f") page.act("fix", { on: !item.fixed });
    else if (item.type !== "variable") return false;
    else if (letter in KINDS) page.act("kind", { kind: KINDS[letter] });
    else if (letter in ROLES) page.act("role", { role: ROLES[letter] });
    else if (letter === "e" || letter === "b") this.pick(name, letter === "e" ? "edge" : "arc");
    else if (event.key in ARROW_KEYS) page.act("nudge", { by: ARROW_KEYS[event.key].map((way) => way * STEP) });
    else return false;
    return true;
  }
}
