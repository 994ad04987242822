// Keeps a page's data-part elements current while something on it is data-live.

import { pause } from "./api.js";
import { byId } from "./dom.js";

export async function refresh() {
  const answer = await fetch(location.href, { headers: { Accept: "text/html" } });
  if (answer.status >= 500) return;
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  const hasEnded = document.querySelector("[data-live=reload]") && !page.querySelector("[data-live]");
  if (hasEnded || !answer.ok) {
    location.reload();
    await pause(60_000);
  }
  for (const part of page.querySelectorAll("[data-part]")) {
    const shown = byId(part.id);
    if (shown?.isEqualNode(part) === false) replace(shown, part);
  }
}

/** Swap an element, and leave the keyboard's focus where it was. */
function replace(shown, part) {
  const stops = (parent) => [...parent.querySelectorAll("a, button, summary")];
  const focused = stops(shown).indexOf(document.activeElement);
  shown.replaceWith(part);
  stops(part)[focused]?.focus();
}

export async function follow() {
  for (let wait = 250; document.querySelector("[data-live]"); wait = Math.min(wait * 1.3, 2000)) {
    await pause(wait);
    if (!document.hidden) await refresh().catch(() => {}); // the server may be restarting
  }
}
