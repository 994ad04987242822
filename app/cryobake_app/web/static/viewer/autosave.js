// Saves each edited sheet as it changes. Until the server has it, it is also kept in the browser.

import { API, get, pause, send } from "../api.js";

const TAB = crypto.getRandomValues(new Uint32Array(1))[0];
const keyOf = (item) => JSON.stringify(item.points ?? [item.x, item.y, item.confidence, item.particle_class, item.rejection]);

/** Make to `theirs` the changes that lead from `base` to `mine`. */
function merged(base, mine, theirs) {
  const [before, now, there] = [base, mine, theirs].map((items) => new Set(items.map(keyOf)));
  const isAdded = (item) => !before.has(keyOf(item)) && !there.has(keyOf(item));
  return [...theirs.filter((item) => now.has(keyOf(item)) || !before.has(keyOf(item))), ...mine.filter(isAdded)];
}

/** One set on one micrograph. `content` is {marks, masks}, and is replaced, never changed. */
export class Draft extends EventTarget {
  state = "saved"; // or "saving", "offline", "conflict" or "refused"
  #saving = null;
  #past = [];
  #future = [];

  constructor(path, base) {
    super();
    Object.assign(this, { path, base, content: { marks: base.marks, masks: base.masks } });
    this.saved = this.content;
  }

  static async load(path) {
    const key = Object.keys(localStorage).find((each) => each.startsWith(`cryobake ${path} `));
    if (!key) return new Draft(path, await get(path));
    const { base, content } = JSON.parse(localStorage.getItem(key));
    const draft = new Draft(path, base);
    localStorage.removeItem(key);
    draft.change(content);
    return draft;
  }

  /** List the paths of the sheets that a closed tab left unsaved. */
  static unsaved(prefix) {
    return Object.keys(localStorage).filter((key) => key.startsWith(`cryobake ${prefix}`)).map((key) => key.split(" ")[1]);
  }

  get canUndo() { return this.#past.length > 0; }
  get canRedo() { return this.#future.length > 0; }

  change(parts) {
    this.#past.push(this.content);
    this.#future = [];
    this.#become({ ...this.content, ...parts });
  }

  undo() { this.#travel(this.#past, this.#future); }
  redo() { this.#travel(this.#future, this.#past); }

  #travel(from, to) {
    if (!from.length) return;
    to.push(this.content);
    this.#become(from.pop());
  }

  /** End a conflict, with my changes laid over the other tab's or dropped. */
  async resolve(keepMine) {
    const theirs = await get(this.path);
    const content = { marks: theirs.marks, masks: theirs.masks };
    for (const part of keepMine ? ["marks", "masks"] : []) content[part] = merged(this.base[part], this.content[part], theirs[part]);
    Object.assign(this, { base: theirs, saved: keepMine ? null : content, state: "saving" });
    this.#past = [];
    this.#future = [];
    this.#become(content);
  }

  /** Wait until the server has everything, or has refused it. */
  async settled() {
    await this.#saving;
  }

  #become(content) {
    this.content = content;
    this.#keep();
    if (this.state !== "conflict") this.#saving ??= this.#save().finally(() => (this.#saving = null));
    this.#announce(this.state);
  }

  #keep() {
    const key = `cryobake ${this.path} ${TAB}`;
    try {
      if (this.content === this.saved) localStorage.removeItem(key);
      else localStorage.setItem(key, JSON.stringify({ base: this.base, content: this.content }));
    } catch {
      // The browser's storage is full; leaving the page still asks first.
    }
  }

  #announce(state) {
    this.state = state;
    this.dispatchEvent(new Event("change"));
  }

  async #save() {
    this.#announce("saving");
    await pause(200);
    // The same content is sent until it is answered: a save whose answer was lost is no conflict.
    for (let sent = this.content; sent !== this.saved; ) {
      try {
        this.base = await send("PUT", API + this.path, { ...sent, version: this.base.version });
        [this.saved, sent] = [sent, this.content];
        this.#keep();
      } catch (problem) {
        this.problem = problem;
        if (!problem.isPassing) return this.#announce(problem.fields.version ? "conflict" : "refused");
        this.#announce("offline");
        await pause(1500);
      }
    }
    this.#announce("saved");
  }
}
