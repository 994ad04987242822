// The REST API, as the pages use it.

const meta = (name) => document.querySelector(`meta[name=${name}]`).content;

export const API = meta("api");
export const CSRF = { "X-CSRF-Token": meta("csrf-token") };

/** A refusal by the server or, with status 0, a connection that failed. */
export class Problem extends Error {
  constructor(status, body) {
    super(body?.message ?? (status ? `The server answered ${status}.` : "The server cannot be reached."));
    this.status = status;
    this.fields = body?.fields ?? {};
  }

  /** Whether the same request may well succeed in a moment. */
  get isPassing() {
    return [0, 502, 503, 504].includes(this.status);
  }
}

export async function send(method, url, body) {
  const headers = { ...CSRF, "Content-Type": "application/json" };
  let answer, text;
  try {
    answer = await fetch(url, { method, headers, body: JSON.stringify(body) });
    text = await answer.text();
  } catch {
    throw new Problem(0);
  }
  const json = text && answer.headers.get("Content-Type")?.includes("json") ? JSON.parse(text) : null;
  if (!answer.ok) throw new Problem(answer.status, json);
  return json;
}

/** Make a query string, in which a list repeats its name and what is empty is left out. */
export function query(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  return new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== ""));
}

export const get = (path, values = {}) => send("GET", `${API}${path}?${query(values)}`);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
