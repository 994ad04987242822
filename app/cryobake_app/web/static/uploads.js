// Drop zones: what each kind does with the files that it is given.

import { Problem, query, send } from "./api.js";
import { goOn, reporting, valuesOf } from "./forms.js";
import { tar } from "./tar.js";
import { chosenFiles, droppedFiles, Transfer } from "./transfer.js";

const IMAGE = /\.(mrcs?|tiff?|png|jpe?g)$/i;
const PARTICLES = /\.(star|cs|mrcs?|csv|tsv|txt)$/i;

const escaped = (path) => path.split("/").map(encodeURIComponent).join("/");
const below = (path) => path.slice(path.indexOf("/") + 1);
const stem = ({ path }) => path.split("/")[0].replace(/(\.tar)?\.[^.]+$/, "");

/** Drop the folder that holds them all, so that a name does not depend on where it was kept. */
function withoutTop(files) {
  const tops = new Set(files.map(({ path }) => (path.includes("/") ? path.split("/")[0] : null)));
  return tops.size === 1 ? files.map(({ path, file }) => ({ path: below(path), file })) : files;
}

function only(files, test, what) {
  const wanted = files.filter(({ path }) => test(path));
  if (!wanted.length) throw new Problem(422, { message: `None of these is ${what}.` });
  return wanted;
}

/** Send each file. One that is refused does not stop the others. */
async function sendEach(transfer, files, urlOf) {
  const refusals = [];
  transfer.expect(files);
  for (const { path, file } of files) {
    await transfer.put(urlOf(path), file, path).catch((problem) => {
      if (problem.status !== 422 && problem.status !== 409) throw problem;
      refusals.push(problem.message);
    });
  }
  if (!refusals.length) return;
  const stored = `${files.length - refusals.length} of ${files.length} files were stored.`;
  throw new Problem(422, { message: [stored, ...refusals.slice(0, 10)].join("\n") });
}

const images = (files) => withoutTop(only(files, (path) => IMAGE.test(path), "an MRC, TIFF, PNG or JPEG"));

function picks(transfer, url, files, { name, ...options }) {
  const wanted = only(files, (path) => !IMAGE.test(path), "a pick file");
  const isOne = wanted.length === 1 && !wanted[0].path.includes("/");
  const sent = isOne ? wanted[0] : { path: `${stem(wanted[0])}.tar`, file: tar(wanted) };
  const asked = query({ if_exists: "refuse", ...options, draft: true, filename: sent.path });
  transfer.expect([sent]);
  return transfer.put(`${url}/${encodeURIComponent(name ?? stem(sent))}?${asked}`, sent.file, sent.path);
}

function stackFiles(transfer, url, files) {
  const wanted = only(files, (path) => PARTICLES.test(path), "a particle file or a stack");
  return sendEach(transfer, wanted, (path) => `${url}/${escaped(path)}`);
}

const KINDS = {
  picks,
  version: (transfer, url, files, values) => picks(transfer, url, files, { ...values, if_exists: "replace" }),
  "stack-files": stackFiles,

  micrographs: (transfer, url, files) =>
    sendEach(transfer, images(files), (path) => `${url}/micrographs/${escaped(path)}?if_exists=refuse`),

  pairs(transfer, url, files, { own, partner }) {
    const wanted = only(images(files), (path) => own && path.endsWith(own), "named with the ending given");
    const pairOf = (path) => query({ if_exists: "refuse", pair_of: path.slice(0, -own.length) + (partner ?? "") });
    return sendEach(transfer, wanted, (path) => `${url}/micrographs/${escaped(path)}?${pairOf(path)}`);
  },

  ctfs: (transfer, url, files) => sendEach(transfer, files.slice(0, 1), () => url),

  async stack(transfer, url, files, { name }) {
    const [first] = files;
    const stack = await send("POST", url, { name: name ?? stem(first) }); // which refuses a name in use
    try {
      if (files.length > 1 || /\.(star|cs)$/i.test(first.path)) {
        await stackFiles(transfer, `${url}/${stack.id}/files`, files);
      } else {
        transfer.expect(files);
        const whole = `${url}/${encodeURIComponent(stack.name)}?${query({ filename: first.file.name })}`;
        await transfer.put(whole, first.file, first.path);
      }
    } catch (problem) {
      if (problem.status === 422) await send("DELETE", `${url}/${stack.id}`);
      throw problem;
    }
    return stack;
  },
};

/** Make a form take dropped and chosen files. */
export function accept(form) {
  const zone = form.querySelector(".drop");
  let isBusy = false;

  async function upload(found) {
    if (isBusy) return;
    isBusy = true;
    const transfer = new Transfer(zone.querySelector("progress"), zone.querySelector("[role=status]"));
    await reporting(form, async () => {
      const files = only(await found, (path) => !/(^|\/)\./.test(path), "a file");
      const { upload: kind, url } = form.dataset;
      const sending = Promise.resolve().then(() => KINDS[kind](transfer, url, files, valuesOf(form)));
      goOn(form, await sending.finally(() => transfer.end()));
    });
    isBusy = false;
  }

  zone.addEventListener("change", ({ target }) => {
    upload(chosenFiles(target));
    target.value = "";
  });
  for (const type of ["dragover", "dragleave", "drop"]) {
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (type === "drop") upload(droppedFiles(event.dataTransfer));
    });
  }
  form.dataset.ready = "";
}
