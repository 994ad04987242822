// Disputed picks as a gallery of cut-outs, to accept or reject by key.

import { get } from "../api.js";
import { byId, element, sharpContext } from "../dom.js";
import { drawMarks, STYLES } from "./markers.js";
import { clamp } from "./stage.js";

const SIDE = 128;
const BOX_DIAMETERS = 2.2;
const VERDICTS = {
  a: { words: "accepted", tone: "good", labels: () => ({ confidence: "certain", rejection: "" }) },
  u: { words: "unsure", tone: "warn", labels: () => ({ confidence: "unsure", rejection: "" }) },
  r: { words: "rejected", tone: "bad", labels: () => ({ confidence: "", rejection: byId("reason").value.trim() || "junk" }) },
};

export class Review {
  #items = [];
  #place = 0;

  /** `viewer` has micrograph, rivals, diameter, drawImage(context, view), step(by) and trouble(message). */
  constructor(editor, viewer) {
    Object.assign(this, { editor, viewer, dialog: byId("reviewing"), gallery: byId("cutouts") });
    byId("review").onclick = () => this.#open();
    byId("close").onclick = () => this.dialog.close();
    for (const button of this.dialog.querySelectorAll("[data-key]")) button.onclick = () => this.#press(button.dataset.key);
    this.dialog.addEventListener("keydown", (event) => {
      const isPlain = event.target !== byId("reason") && !event.ctrlKey && !event.metaKey;
      if (isPlain && this.#press(event.key.length > 1 ? event.key : event.key.toLowerCase())) event.preventDefault();
    });
  }

  async #open() {
    const { editor, viewer } = this;
    this.#items = [];
    if (!viewer.rivals.length) return viewer.trouble("Tick the pick sets to review this one against.");
    try {
      await editor.draft.settled(); // disputes name marks by their places in the saved sheet
      if (editor.draft.state !== "saved") return this.dialog.close();
      const { items } = await get(`${editor.draft.path}/disputes`, { against: viewer.rivals.map(({ id }) => id) });
      this.#items = items.map((dispute, place) => this.#cutOut(dispute, place));
    } catch (problem) {
      this.dialog.close();
      return viewer.trouble(problem.message);
    }
    byId("review-title").textContent = `${this.#items.length || "No"} disputed on ${viewer.micrograph.name}`;
    this.gallery.replaceChildren(...this.#items.map(({ figure }) => figure));
    if (!this.dialog.open) this.dialog.showModal();
    this.draw();
    byId("close").focus();
    this.#select(0);
  }

  #cutOut(dispute, place) {
    const [canvas, names] = [element("canvas"), dispute.picked_by.join(", ")];
    const caption = element("span", { className: "name", title: names }, names);
    const figure = element("figure", { role: "option", tabIndex: -1, onclick: () => this.#select(place) }, canvas, element("figcaption", {}, caption));
    return { ...dispute, canvas, caption, figure };
  }

  draw() {
    const { diameter } = this.viewer;
    for (const item of this.dialog.open ? this.#items : []) {
      const view = { x: item.x, y: item.y, zoom: SIDE / BOX_DIAMETERS / diameter, width: SIDE, height: SIDE };
      const context = sharpContext(item.canvas, SIDE, SIDE);
      context.clearRect(0, 0, SIDE, SIDE);
      this.viewer.drawImage(context, view);
      drawMarks(context, view, [item], { ...STYLES.matched, size: 1.3 }, diameter);
    }
  }

  #select(place) {
    this.#place = clamp(place, 0, this.#items.length - 1);
    this.#items.forEach(({ figure }, each) => (figure.ariaSelected = each === this.#place));
    this.#items[this.#place]?.figure.focus();
  }

  #press(key) {
    const columns = getComputedStyle(this.gallery).gridTemplateColumns.split(" ").length;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
    if (step) this.#select(this.#place + step);
    else if (key === "n") {
      this.#items = [];
      this.viewer.step(1).then(() => this.#open());
    } else if (key in VERDICTS) this.#decide(this.#items[this.#place], VERDICTS[key]);
    else return false;
    return true;
  }

  #decide(item, { words, tone, labels }) {
    if (!item) return;
    const { draft } = this.editor;
    const marks = [...draft.content.marks];
    item.mark ??= marks.length;
    const fresh = { x: item.x, y: item.y, score: null, particle_class: "" };
    marks[item.mark] = { ...(marks[item.mark] ?? fresh), ...labels() };
    draft.change({ marks });
    item.figure.className = tone;
    item.caption.textContent = words;
    this.#select(this.#place + 1);
  }
}
