// What is drawn over one micrograph: any number of sets, and two of them compared.

import { get } from "../api.js";
import { drawBorder, drawMarks, drawMasks, drawSheet, styleOf, STYLES } from "./markers.js";

const MOST_SHEETS = 200;
const sheets = new Map();

export function sheetOf(set, micrograph) {
  const path = `/pick-sets/${set.id}/micrographs/${micrograph.id}`;
  if (!sheets.has(path)) {
    if (sheets.size >= MOST_SHEETS) sheets.delete(sheets.keys().next().value);
    sheets.set(path, get(path));
    sheets.get(path).catch(() => sheets.delete(path));
  }
  return sheets.get(path);
}

export class Layers {
  static async load(sets, micrograph) {
    const layers = await Promise.all(sets.map(async (set) => ({ set, sheet: await sheetOf(set, micrograph) })));
    return Object.assign(new Layers(), { layers });
  }

  draw(context, view, diameter) {
    for (const { set, sheet } of this.layers) drawSheet(context, view, sheet, styleOf(set.index), diameter);
  }
}

/** The server matches the picks, so that the picture agrees with every table. */
export class Comparison {
  static async load(truth, test, micrograph, rules) {
    const [truthSheet, testSheet, fates] = await Promise.all([
      sheetOf(truth, micrograph),
      sheetOf(test, micrograph),
      get(`/micrographs/${micrograph.id}/fates`, { truth: truth.id, test: test.id, ...rules }),
    ]);
    const kinds = { idleTruth: [], idleTest: [], matched: [], missed: [], found: [], extra: [] };
    const sort = ({ marks }, fateOf, { matched, wrong, idle }, isShown) => {
      marks.forEach((mark, row) => {
        if (!mark.rejection && isShown(mark)) kinds[{ matched, not_counted: idle }[fateOf[row]] ?? wrong].push(mark);
      });
    };
    const passes = ({ score }) => rules.min_score === "" || score === null || score >= Number(rules.min_score);
    sort(truthSheet, fates.truth, { matched: "matched", wrong: "missed", idle: "idleTruth" }, () => true);
    sort(testSheet, fates.test, { matched: "found", wrong: "extra", idle: "idleTest" }, passes);
    const scores = testSheet.marks.map(({ score }) => score).filter((score) => score !== null);
    return Object.assign(new Comparison(), { kinds, scores, micrograph, rules, masks: truthSheet.masks });
  }

  draw(context, view, diameter) {
    drawBorder(context, view, this.micrograph, this.rules.border_px === "" ? diameter : Number(this.rules.border_px));
    drawMasks(context, view, this.masks);
    for (const [kind, marks] of Object.entries(this.kinds)) drawMarks(context, view, marks, STYLES[kind], diameter);
  }
}
