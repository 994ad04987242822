// What every page does.

import { byId } from "./dom.js";
import { submit } from "./forms.js";
import { follow } from "./live.js";

document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-url], #view")) return;
  event.preventDefault();
  if (event.target.dataset.method) submit(event.target, event.submitter);
});

for (const select of document.querySelectorAll("[data-sorts]")) {
  select.addEventListener("change", () => {
    const list = byId(select.dataset.sorts);
    list.append(...[...list.children].sort((a, b) => a.dataset[select.value] - b.dataset[select.value]));
  });
}

const uploads = document.querySelectorAll("[data-upload]");
if (uploads.length) import("./uploads.js").then(({ accept }) => uploads.forEach(accept));

follow();
