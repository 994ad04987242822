// Gathers files as {path, file}, and sends them with progress, resuming after a break.

import { CSRF, get, pause, Problem } from "./api.js";

const TRIES = 12;

export const chosenFiles = (input) =>
  [...input.files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

export async function droppedFiles({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  return entries.length ? (await Promise.all(entries.map(walk))).flat() : chosenFiles({ files });
}

async function walk(entry) {
  if (entry.isFile) return [{ path: entry.fullPath.slice(1), file: await new Promise(entry.file.bind(entry)) }];
  const reader = entry.createReader();
  const found = [];
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) {
    found.push(...(await Promise.all(some.map(walk))).flat());
  }
  return found;
}

const warnOnLeaving = (event) => event.preventDefault();

export class Transfer {
  constructor(bar, status) {
    Object.assign(this, { bar, status, done: 0, total: 1 });
  }

  expect(files) {
    this.total = files.reduce((sum, { file }) => sum + file.size, 0) || 1;
    this.bar.hidden = false;
    addEventListener("beforeunload", warnOnLeaving);
  }

  end() {
    this.bar.hidden = true;
    this.status.textContent = "";
    removeEventListener("beforeunload", warnOnLeaving);
  }

  async put(url, file, name) {
    const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
    for (let tries = 1; ; tries++) {
      try {
        const offset = tries > 1 ? (await get(`/uploads/${key}`)).offset : 0;
        const answer = await this.#attempt(url, file, name, key, offset);
        this.done += file.size;
        return answer;
      } catch (problem) {
        if (!problem.isPassing || tries === TRIES) throw problem;
        this.status.textContent = "The connection broke. Trying again…";
        await pause(1000 * tries);
      }
    }
  }

  // fetch cannot report the progress of an upload.
  #attempt(url, file, name, key, offset) {
    const request = new XMLHttpRequest();
    request.open("PUT", url);
    request.responseType = "json";
    const headers = { ...CSRF, "Upload-Id": key, "Upload-Offset": offset };
    for (const header of Object.entries(headers)) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded }) => {
      this.bar.value = (this.done + offset + loaded) / this.total;
      this.status.textContent = `${offset + loaded < file.size ? "Sending" : "Reading"} ${name}`;
    };
    request.send(file.slice(offset));
    return new Promise((resolve, reject) => {
      request.onloadend = () => {
        const status = request.getResponseHeader("Retry-After") ? 503 : request.status;
        if (status >= 200 && status < 300) resolve(request.response);
        else reject(new Problem(status, request.response));
      };
    });
  }
}
