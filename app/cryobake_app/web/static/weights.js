// A class's weights in falling order, linked to its particles' thumbnails.

import { API, get, query } from "./api.js";
import { byId, element, sharpContext } from "./dom.js";

const SHOWN = 24;
const MARGIN = { left: 34, right: 8, top: 8, bottom: 24 };

const canvas = byId("weights");
const { particles, weights, kept } = await get(`${canvas.dataset.job}/classes/${canvas.dataset.class}`);
const count = particles.length;
let first = 0;

function draw() {
  const context = sharpContext(canvas);
  const { clientWidth: width, clientHeight: height } = canvas;
  const x = (rank) => MARGIN.left + ((width - MARGIN.left - MARGIN.right) * rank) / count;
  const y = (weight) => height - MARGIN.bottom - (height - MARGIN.top - MARGIN.bottom) * weight;
  const ink = getComputedStyle(canvas.nextElementSibling.firstElementChild).color;
  context.clearRect(0, 0, width, height);
  const step = Math.ceil(count / width);
  for (let rank = 0; rank < count; rank += step) {
    context.fillStyle = kept[rank] ? "#2386c8" : "#e69f00";
    const top = Math.min(y(weights[rank]), y(0) - 2);
    context.fillRect(x(rank), top, x(step) - x(0) + 0.5, y(0) - top);
  }
  Object.assign(context, { fillStyle: ink, strokeStyle: ink, lineWidth: 2, font: "12px sans-serif" });
  context.strokeRect(x(first), y(1) - 2, Math.max(x(Math.min(SHOWN, count)) - x(0), 3), y(0) - y(1) + 4);
  context.textAlign = "right";
  for (const weight of [0, 0.5, 1]) context.fillText(weight, MARGIN.left - 8, y(weight) + 4);
  context.textAlign = "center";
  context.fillText(`${count.toLocaleString("en")} particles, by falling weight`, x(count / 2), height - 4);
}

async function show(rank) {
  const start = (first = Math.max(0, Math.min(Math.round(rank), count - SHOWN)));
  const chosen = particles.slice(start, start + SHOWN);
  canvas.ariaValueNow = start + 1;
  draw();
  const strip = element("img", { src: `${API}${canvas.dataset.job}/thumbnails?${query({ particle: chosen })}` });
  const isDrawn = await strip.decode().then(() => true, () => false);
  if (start !== first) return;
  byId("range").textContent = isDrawn
    ? `Particles ${start + 1} to ${start + chosen.length}, by weight`
    : "The particles cannot be shown: the stack's files have changed.";
  const figures = chosen.map((particle, place) => {
    const side = strip.height;
    const tile = element("canvas", { width: side, height: side, role: "img", ariaLabel: `Particle ${particle}` });
    if (isDrawn) tile.getContext("2d").drawImage(strip, -place * side, 0);
    const words = [`#${particle}`, weights[start + place].toFixed(2)].map((text) => element("span", {}, text));
    return element("figure", { className: kept[start + place] ? "" : "rejected" }, tile, element("figcaption", {}, ...words));
  });
  byId("particles").replaceChildren(...(isDrawn ? figures : []));
}

canvas.addEventListener("click", ({ offsetX }) => {
  show((count * (offsetX - MARGIN.left)) / (canvas.clientWidth - MARGIN.left - MARGIN.right) - SHOWN / 2);
});
canvas.addEventListener("keydown", (event) => {
  const rank = { ArrowLeft: first - SHOWN, ArrowRight: first + SHOWN, Home: 0, End: count }[event.key];
  if (rank === undefined) return;
  event.preventDefault();
  show(rank);
});
Object.assign(canvas, { ariaValueMin: 1, ariaValueMax: count });
new ResizeObserver(draw).observe(canvas);
show(0);
