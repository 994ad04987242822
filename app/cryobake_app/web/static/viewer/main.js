// The viewer's page: loads what the panel asks for, and wires the controls.

import { get } from "../api.js";
import { byId, element } from "../dom.js";
import { remember, restoreForm, restoreStage } from "./address.js";
import { Editor } from "./editor.js";
import { drawKey, drawScaleBar, styleOf, STYLES } from "./markers.js";
import { Comparison, Layers, sheetOf } from "./overlay.js";
import { pictureOf } from "./picture.js";
import { Review } from "./review.js";
import { Stage } from "./stage.js";

const PAN_PX = 60;

const setup = JSON.parse(byId("setup").textContent);
const { dataset } = setup;
const diameter = dataset.particle_diameter_px;
const sets = setup.sets.map((set, index) => ({ ...set, index }));
const asked = new URLSearchParams(location.search);
const form = byId("view");
const fields = form.elements;
const named = (name) => sets.find((set) => set.name === name);
const edited = named(asked.get("edit"))?.can_edit ? named(asked.get("edit")) : null;

let { micrograph } = setup;
let byName = [micrograph];
let order = byName;
/** What is on the stage. It changes all at once, so that picks never lie on another image. */
let scene = null;
let turn = 0;

const ticked = () => new FormData(form).getAll("set").map(named).filter((set) => set !== edited);
const pairing = () => (edited ? [] : [named(fields.truth.value), named(fields.test.value)].filter(Boolean));
const rules = () => ({
  radius_px: fields.radius.value,
  border_px: fields.border.value,
  matching: fields.matching.value,
  min_score: fields.min_score.value,
});
const pictureFor = ({ id, pair_id: other }) => pictureOf((fields.pair.checked && other) || id, fields.low_pass.value);

function drawImage(context, view) {
  const tone = { contrast: Number(fields.contrast.value), brightness: Number(fields.brightness.value) };
  scene.picture.draw(context, view, scene.micrograph, tone);
}

const stage = new Stage(byId("stage"), micrograph, (context, view) => {
  if (!scene) return;
  drawImage(context, view);
  if (!fields.bare.checked) {
    scene.comparison?.draw(context, view, diameter);
    scene.layers.draw(context, view, diameter);
    editor?.draw(context, view);
  }
  drawScaleBar(context, view, dataset.pixel_size_angstrom ?? scene.micrograph.pixel_size_angstrom);
});

function trouble(message) {
  Object.assign(byId("trouble"), { textContent: message, hidden: !message });
}

const goTo = (id) => id !== micrograph.id && show(order.find((each) => each.id === id));
const step = (by) => show(order[order.findIndex(({ id }) => id === micrograph.id) + by]);
const editor = edited && new Editor(edited, stage, diameter, { changed: describe, trouble, goTo });
const review = editor && new Review(editor, {
  get micrograph() { return micrograph; },
  get rivals() { return ticked(); },
  diameter, drawImage, step, trouble,
});

function tileArrived() {
  stage.redraw();
  review?.draw();
}

async function show(wanted = micrograph) {
  micrograph = wanted;
  const [mine, pair] = [++turn, pairing()];
  byId("micrograph").value = wanted.id;
  try {
    const [picture, layers, comparison, draft] = await Promise.all([
      pictureFor(wanted).ready,
      Layers.load(ticked(), wanted),
      pair.length === 2 ? Comparison.load(...pair, wanted, rules()) : null,
      editor?.draftOf(wanted),
    ]);
    if (mine !== turn) return;
    scene = { micrograph: wanted, picture, layers, comparison };
    picture.addEventListener("tile", tileArrived);
    stage.size = wanted;
    if (stage.isFitted) stage.fit();
    trouble("");
    editor?.show(draft);
    describe();
    stage.drawNow();
    stage.canvas.dataset.showing = wanted.name;
    preload();
  } catch (problem) {
    if (mine === turn) trouble(problem.message);
  }
}

function preload() {
  const next = order[order.findIndex(({ id }) => id === micrograph.id) + 1];
  if (!next) return;
  pictureFor(next);
  for (const set of [...ticked(), ...pairing()]) sheetOf(set, next);
}

/** Bring the panel's counts and the URL up to date with the scene. */
function describe() {
  if (!scene) return;
  const { layers, comparison } = scene;
  for (const set of sets) {
    const sheet = set === edited ? editor.draft?.content : layers.layers.find((layer) => layer.set === set)?.sheet;
    form.querySelector(`[data-set="${set.id}"] .count`).textContent = sheet?.marks.filter((mark) => !mark.rejection).length ?? "";
  }
  fields.pair.closest("label").hidden = !scene.micrograph.pair_id;
  byId("compared").hidden = !comparison;
  if (comparison) {
    for (const fate of ["matched", "missed", "extra"]) byId(fate).textContent = comparison.kinds[fate].length;
    const [scores, lowest] = [comparison.scores.toSorted((a, b) => a - b), fields.min_score.value];
    byId("scores").hidden = !scores.length;
    Object.assign(byId("slider"), { min: scores[0], max: scores.at(-1), value: lowest || scores[0] });
    byId("lowest").value = lowest;
  }
  stage.redraw();
  rememberSoon();
}

let remembering;
function rememberSoon() {
  clearTimeout(remembering);
  remembering = setTimeout(() => remember(form, stage, { m: micrograph.id, edit: edited?.name }), 150);
}

async function list() {
  let counts = null;
  if (fields.sort.checked && pairing().length === 2) {
    const [truth, test] = pairing().map(({ id }) => id);
    counts = (await get(`/datasets/${dataset.id}/disagreement`, { truth, test, ...rules() })).by_micrograph;
  }
  order = counts ? byName.toSorted((a, b) => counts[b.id] - counts[a.id]) : byName;
  const options = order.map(({ id, name }) => new Option(counts ? `${counts[id]} · ${name}` : name, id));
  byId("micrograph").replaceChildren(...options);
  byId("micrograph").value = micrograph.id;
}

async function loadList() {
  const found = [];
  for (let total = 1; found.length < total; ) {
    const page = await get(`/datasets/${dataset.id}/micrographs`, { limit: 10_000, offset: found.length });
    found.push(...page.items);
    total = page.items.length && page.total;
  }
  byName = found;
  await list();
  preload();
}

async function changed({ name }) {
  if (["contrast", "brightness", "bare"].includes(name)) return describe();
  if (name === "test") fields.min_score.value = "";
  if (name === "sort" || (fields.sort.checked && ["truth", "test", "radius", "border", "matching"].includes(name))) {
    await list().catch((problem) => trouble(problem.message));
  }
  await show(name === "sort" && fields.sort.checked ? order[0] : micrograph);
}

function savePng() {
  stage.drawNow();
  stage.canvas.toBlob((blob) => {
    const href = URL.createObjectURL(blob);
    element("a", { href, download: `${micrograph.name.replace(/\.\w+$/, "")}.png` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 10_000);
  });
}

function actionFor({ key, shiftKey, ctrlKey, metaKey, altKey, target }) {
  if (ctrlKey || metaKey) return { z: () => editor?.draft[shiftKey ? "redo" : "undo"](), y: () => editor?.draft.redo() }[key.toLowerCase()];
  const [right, down] = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[key] ?? [];
  if (altKey) return null;
  if (down || (right && shiftKey)) return () => stage.panBy(right * PAN_PX, down * PAN_PX);
  if (right) return () => step(-right);
  if (key === "Enter") return target === stage.canvas && (() => editor?.click(stage.view));
  return {
    "+": () => stage.zoomBy(1.4),
    "=": () => stage.zoomBy(1.4),
    "-": () => stage.zoomBy(1 / 1.4),
    0: () => stage.fit(),
    p: () => fields.pair.click(),
    h: () => fields.bare.click(),
    delete: () => editor?.remove(),
    backspace: () => editor?.remove(),
  }[key.toLowerCase()];
}

addEventListener("keydown", (event) => {
  const action = !event.target.closest("dialog, select, input:not([type=checkbox])") && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
form.addEventListener("input", ({ target }) => {
  if (target === byId("slider")) fields.min_score.value = target.value === target.min ? "" : Number(Number(target.value).toPrecision(4));
  changed(target);
});
stage.addEventListener("move", rememberSoon);
stage.listen();
byId("micrograph").onchange = ({ target }) => goTo(target.value);
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("fit").onclick = () => stage.fit();
byId("full").onclick = () => stage.look({ zoom: 1 });
byId("png").onclick = savePng;

for (const set of sets) drawKey(form.querySelector(`[data-set="${set.id}"] canvas`), set === edited ? STYLES.edited : styleOf(set.index));
for (const fate of ["matched", "missed", "extra"]) drawKey(byId(fate).parentElement.querySelector("canvas"), STYLES[fate]);
restoreForm(form, asked);
restoreStage(stage, asked);
if (edited) {
  byId("comparing").hidden = true;
  Object.assign(form.querySelector(`[data-set="${edited.id}"] input`), { checked: true, disabled: true });
} else if (!["set", "truth", "low_pass", "zoom"].some((name) => asked.has(name))) {
  Object.assign(form.querySelector("[name=set]") ?? {}, { checked: true });
}
await show();
await loadList().catch((problem) => trouble(problem.message));
