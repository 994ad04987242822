// Draws markers, masks, the border and the scale bar. Colours are those of Okabe and Ito.

import { element, sharpContext } from "../dom.js";
import { onScreen } from "./stage.js";

const COLOURS = ["#56b4e9", "#e69f00", "#2fd6a3", "#f08fc4", "#f0e442", "#ff7a33", "#a48bff"];
const LARGEST_SPRITE = 80;

const polygon = (corners, turn) => (path, radius) => {
  for (let corner = 0; corner < corners; corner++) {
    const angle = turn + (2 * Math.PI * corner) / corners;
    path.lineTo(1.15 * radius * Math.sin(angle), -1.15 * radius * Math.cos(angle));
  }
  path.closePath();
};

const SHAPES = {
  circle: (path, radius) => path.arc(0, 0, radius, 0, 2 * Math.PI),
  square: polygon(4, Math.PI / 4),
  diamond: polygon(4, 0),
  triangle: polygon(3, 0),
  hexagon: polygon(6, 0),
  wedge: polygon(3, Math.PI),
  cross(path, radius) {
    for (const side of [radius, -radius]) {
      path.moveTo(-radius, -side);
      path.lineTo(radius, side);
    }
  },
};

/** Six shapes and seven colours give 42 sets a look of their own. `size` counts in particle radii. */
export const styleOf = (index) => ({ colour: COLOURS[index % 7], shape: Object.keys(SHAPES)[index % 6] });

export const STYLES = {
  edited: { colour: "#8dff5a", shape: "circle", width: 2 },
  matched: { colour: COLOURS[0], shape: "circle" },
  missed: { colour: COLOURS[1], shape: "circle", dashed: true, width: 2.5 },
  found: { colour: COLOURS[0], shape: "circle", size: 0.18, filled: true },
  extra: { colour: COLOURS[3], shape: "cross", size: 0.4, width: 2.5 },
  idleTruth: { colour: "#bbb", shape: "circle", width: 0.8 },
  idleTest: { colour: "#bbb", shape: "circle", size: 0.12, filled: true },
  rejected: { colour: COLOURS[5], shape: "cross", size: 0.5 },
  selected: { colour: "#fff", shape: "circle", size: 1.2, width: 2.5 },
};

function trace(context, { colour, shape, width = 1.5, dashed, filled }, radius, x, y) {
  const path = new Path2D();
  SHAPES[shape](path, radius);
  context.save();
  context.translate(x, y);
  if (dashed) context.setLineDash([radius / 2, radius / 3.5]);
  for (const [strokeStyle, lineWidth] of [["#0008", width + 1.5], [colour, width]]) {
    Object.assign(context, { strokeStyle, lineWidth, fillStyle: colour }).stroke(path);
  }
  if (filled) context.fill(path);
  context.restore();
}

/** Draw marks in one style. Copying a sprite is many times quicker than stroking each. */
export function drawMarks(context, view, marks, style, diameter) {
  const radius = Math.max((diameter / 2) * view.zoom * (style.size ?? 1), 1.5);
  const reach = Math.ceil(1.15 * radius + 4);
  const sprite = radius < LARGEST_SPRITE && marks.length > 1 && element("canvas");
  if (sprite) trace(sharpContext(sprite, 2 * reach, 2 * reach), style, radius, reach, reach);
  const snap = (position) => Math.round((position - reach) * devicePixelRatio) / devicePixelRatio;
  for (const mark of marks) {
    const [x, y] = onScreen(view, mark.x, mark.y);
    if (x < -reach || y < -reach || x > view.width + reach || y > view.height + reach) continue;
    if (sprite) context.drawImage(sprite, snap(x), snap(y), 2 * reach, 2 * reach);
    else trace(context, style, radius, x, y);
  }
}

/** Draw a sheet: its masks, its picks (dashed if unsure), and its rejected candidates. */
export function drawSheet(context, view, { marks, masks }, style, diameter) {
  drawMasks(context, view, masks);
  const kinds = Object.groupBy(marks, (mark) => (mark.rejection ? "rejected" : mark.confidence === "unsure" ? "unsure" : "pick"));
  const styles = { pick: style, unsure: { ...style, dashed: true }, rejected: { ...STYLES.rejected, colour: style.colour } };
  for (const [kind, some] of Object.entries(kinds)) drawMarks(context, view, some, styles[kind], diameter);
}

export function drawMasks(context, view, masks) {
  context.save();
  Object.assign(context, { strokeStyle: "#d55e0055", fillStyle: "#d55e0055", lineCap: "round", lineJoin: "round" });
  for (const { points, radius_px: radius } of masks) {
    context.beginPath();
    for (const point of [points[0], ...points]) context.lineTo(...onScreen(view, ...point));
    context.lineWidth = 2 * radius * view.zoom;
    if (!radius) context.fill();
    else if (points.length > 1) context.stroke();
    else {
      context.beginPath();
      context.arc(...onScreen(view, ...points[0]), radius * view.zoom, 0, 2 * Math.PI);
      context.fill();
    }
  }
  context.restore();
}

export function drawBorder(context, view, { width, height }, border) {
  context.beginPath();
  for (const inset of [-0.5, Math.min(border, width / 2, height / 2)]) {
    const corner = onScreen(view, inset, height - 1 - inset);
    context.rect(...corner, (width - 1 - 2 * inset) * view.zoom, (height - 1 - 2 * inset) * view.zoom);
  }
  context.fillStyle = "#0007";
  context.fill("evenodd");
}

export function drawScaleBar(context, view, pixelSizeAngstrom) {
  const [perPixel, unit] = pixelSizeAngstrom ? [pixelSizeAngstrom / 10, "nm"] : [1, "px"];
  const most = (150 / view.zoom) * perPixel;
  const power = 10 ** Math.floor(Math.log10(most));
  const length = power * [5, 2, 1].find((factor) => factor * power <= most);
  const bar = (length / perPixel) * view.zoom;
  context.fillStyle = "#000a";
  context.fillRect(10, view.height - 46, bar + 20, 36);
  Object.assign(context, { fillStyle: "#fff", font: "12px sans-serif", textAlign: "center" });
  context.fillRect(20, view.height - 21, bar, 4);
  context.fillText(`${Number(length.toPrecision(1))} ${unit}`, 20 + bar / 2, view.height - 28);
}

export function drawKey(canvas, style) {
  trace(sharpContext(canvas, 20, 20), style, style.shape === "cross" ? 5 : 6.5, 10, 10);
}
