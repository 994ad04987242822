// A pick set on one micrograph, with no controls.

import { get } from "../api.js";
import { drawSheet, styleOf } from "./markers.js";
import { pictureOf } from "./picture.js";
import { Stage } from "./stage.js";

for (const canvas of document.querySelectorAll(".preview canvas")) {
  const micrograph = JSON.parse(canvas.dataset.micrograph);
  const path = `/pick-sets/${canvas.dataset.set}/micrographs/${micrograph.id}`;
  try {
    const [picture, sheet] = await Promise.all([pictureOf(micrograph.id, "medium").ready, get(path)]);
    const stage = new Stage(canvas, micrograph, (context, view) => {
      picture.draw(context, view, micrograph);
      drawSheet(context, view, sheet, styleOf(0), Number(canvas.dataset.diameter));
    });
    picture.addEventListener("tile", stage.redraw);
  } catch (problem) {
    canvas.replaceWith(problem.message);
  }
}
