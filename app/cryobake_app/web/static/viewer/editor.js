// Picking by hand: the stage's tool, and the panel that goes with it.

import { byId } from "../dom.js";
import { Draft } from "./autosave.js";
import { drawMarks, drawSheet, STYLES } from "./markers.js";
import { clamp, distance } from "./stage.js";

const LABELS = ["confidence", "particle_class", "rejection"];
const STATES = {
  conflict: ["not saved", "bad"],
  refused: ["not saved", "bad"],
  offline: ["offline; will retry", "warn"],
  saving: ["saving", ""],
  saved: ["saved", "good"],
};

export class Editor {
  draft = null;
  #drafts = new Map();
  #loaded = [];
  #selected = null;
  /** What a drag has made of the content so far. */
  #preview = null;

  /** `on` has changed(), trouble(message) and goTo(micrographId). */
  constructor(set, stage, diameter, on) {
    Object.assign(this, { set, stage, diameter, on, prefix: `/pick-sets/${set.id}/micrographs/` });
    this.panel = byId("editor");
    this.panel.hidden = false;
    stage.tool = this;
    stage.canvas.classList.add("editing");
    byId("edited").textContent = set.name;
    byId("done").href = `../../pick-sets/${set.id}`;
    byId("undo").onclick = () => this.draft.undo();
    byId("redo").onclick = () => this.draft.redo();
    byId("remove").onclick = () => this.remove();
    byId("merge").onclick = () => this.#resolve(true);
    byId("theirs").onclick = () => this.#resolve(false);
    for (const name of LABELS) this.#input(name).addEventListener("change", () => this.#relabel());
    addEventListener("beforeunload", (event) => this.#worst.state !== "saved" && event.preventDefault());
    Draft.unsaved(this.prefix).forEach((path) => this.#draftAt(path));
  }

  draftOf(micrograph) {
    return this.#draftAt(this.prefix + micrograph.id);
  }

  #draftAt(path) {
    if (!this.#drafts.has(path)) {
      const loading = Draft.load(path).then((draft) => {
        this.#loaded.push(draft);
        draft.addEventListener("change", () => this.#update());
        return draft;
      });
      loading.catch(() => this.#drafts.delete(path));
      this.#drafts.set(path, loading);
    }
    return this.#drafts.get(path);
  }

  show(draft) {
    this.draft = draft;
    this.#update();
  }

  get #worst() {
    const states = Object.keys(STATES);
    return this.#loaded.toSorted((a, b) => states.indexOf(a.state) - states.indexOf(b.state))[0] ?? { state: "saved" };
  }

  #update() {
    const { draft } = this;
    if (!draft) return;
    const { state, problem, path } = this.#worst;
    if (!draft.content.marks.includes(this.#selected)) this.#selected = null;
    Object.assign(byId("saved"), { textContent: STATES[state][0], className: `badge ${STATES[state][1]}` });
    byId("conflict").hidden = state !== "conflict";
    if (state === "conflict" && draft.state !== "conflict") this.on.goTo(path.slice(this.prefix.length));
    if (state === "refused") this.on.trouble(problem.message);
    byId("undo").disabled = !draft.canUndo;
    byId("redo").disabled = !draft.canRedo;
    byId("remove").disabled = !this.#selected;
    this.on.changed();
  }

  #resolve(keepMine) {
    this.draft.resolve(keepMine).catch((problem) => this.on.trouble(problem.message));
  }

  #input(name) {
    return this.panel.querySelector(`[name=${name}]`);
  }

  get #labels() {
    return Object.fromEntries(LABELS.map((name) => [name, this.#input(name).value.trim()]));
  }

  #relabel() {
    if (this.#selected) this.#commit(this.#swapped({ ...this.#selected, ...this.#labels }));
  }

  /** Return the marks with the selected one replaced, and select its replacement. */
  #swapped(mark) {
    const old = this.#selected;
    this.#selected = mark;
    return { marks: (this.#preview ?? this.draft.content).marks.map((each) => (each === old ? mark : each)) };
  }

  #commit(parts) {
    this.#preview = null;
    if (parts) this.draft.change(parts);
  }

  #sketch(parts) {
    this.#preview = { ...this.draft.content, ...parts };
    this.stage.redraw();
  }

  remove() {
    if (this.#selected) this.#commit({ marks: this.draft.content.marks.filter((mark) => mark !== this.#selected) });
  }

  #inside({ x, y }) {
    const [across, up] = [clamp(x, 0, this.stage.size.width - 1), clamp(y, 0, this.stage.size.height - 1)];
    return { x: Math.round(across * 10) / 10, y: Math.round(up * 10) / 10 };
  }

  click(point) {
    if (!this.draft || distance(point, this.#inside(point)) > 1) return;
    this.#selected = { ...this.#inside(point), score: null, ...this.#labels };
    this.#commit({ marks: [...this.draft.content.marks, this.#selected] });
  }

  grab(point, event) {
    if (!this.draft) return null;
    const tool = this.panel.querySelector("[name=tool]:checked").value;
    if (tool !== "pick") return event.button ? null : tool === "paint" ? this.#paint(point) : this.#erase(point);
    const reach = Math.max(this.diameter / 3, 6 / this.stage.view.zoom);
    const near = this.draft.content.marks.filter((mark) => distance(mark, point) < reach);
    const [mark] = near.sort((a, b) => distance(a, point) - distance(b, point));
    if (!mark) return null;
    this.#selected = mark;
    if (event.button === 2 || event.altKey) {
      this.remove();
      return {};
    }
    for (const name of LABELS) this.#input(name).value = mark[name];
    this.#update();
    const moved = (to) => this.#inside({ x: mark.x + to.x - point.x, y: mark.y + to.y - point.y });
    return this.#dragging((to) => this.#swapped({ ...mark, ...moved(to) }));
  }

  #dragging(step, start) {
    const move = (to) => this.#sketch(step(to));
    if (start) move(start);
    return { move, end: () => this.#commit(this.#preview) };
  }

  #paint(start) {
    const points = [];
    const radius = Math.round(Math.min(this.diameter, 24 / this.stage.view.zoom)) || 1;
    return this.#dragging((to) => {
      const [x, y] = points.at(-1) ?? [Infinity, 0];
      if (distance(to, { x, y }) > radius / 3) points.push([Math.round(to.x), Math.round(to.y)]);
      return { masks: [...this.draft.content.masks, { points, radius_px: radius }] };
    }, start);
  }

  #erase(start) {
    const touches = ({ points, radius_px: radius }, to) => points.some(([x, y]) => distance(to, { x, y }) < radius + this.diameter / 2);
    return this.#dragging((to) => ({ masks: (this.#preview ?? this.draft.content).masks.filter((mask) => !touches(mask, to)) }), start);
  }

  draw(context, view) {
    if (!this.draft) return;
    drawSheet(context, view, this.#preview ?? this.draft.content, STYLES.edited, this.diameter);
    if (this.#selected) drawMarks(context, view, [this.#selected], STYLES.selected, this.diameter);
  }
}
