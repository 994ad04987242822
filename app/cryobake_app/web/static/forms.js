// Sends a form to the API as JSON, and shows a refusal beside the field that it names.

import { Problem, send } from "./api.js";
import { element } from "./dom.js";
import { refresh } from "./live.js";

export async function submit(form, button) {
  const { method, url, confirm: question, show, unless } = form.dataset;
  if (question && !confirm(question)) return;
  const body = { ...JSON.parse(form.dataset.body ?? "{}"), ...valuesOf(form) };
  const address = filled(url, body);
  for (const [, name] of url.matchAll(/\{(\w+)\}/g)) delete body[name];
  await reporting(form, async () => {
    const answer = await send(method, address, method === "DELETE" ? undefined : body);
    if (button?.dataset.andPost) await send("POST", button.dataset.andPost);
    if (answer?.[unless]?.length) {
      throw new Problem(422, { message: `These were left out:\n${answer[unless].join("\n")}` });
    }
    if (!show) return goOn(form, answer);
    const shown = document.querySelector("[data-shown]");
    shown.querySelector("output").textContent = answer[show];
    shown.hidden = false;
    await refresh();
  });
}

export function valuesOf(form) {
  const values = {};
  const isSparse = "sparse" in form.dataset; // what is left alone is left to the server
  for (const input of form.querySelectorAll(":is(input, select, textarea)[name]")) {
    const { name, type, value } = input;
    if (type === "checkbox" && input.hasAttribute("value")) {
      const boxes = [...form.querySelectorAll(`input[name=${name}]`)];
      if (boxes.every((box) => box.checked === box.defaultChecked)) continue;
      values[name] = boxes.filter((box) => box.checked).map((box) => box.value);
    } else if (type === "checkbox") values[name] = input.checked;
    else if (value === "") values[name] = type === "textarea" ? "" : isSparse ? undefined : null;
    else if (type === "number") values[name] = Number(value);
    else values[name] = type === "datetime-local" ? `${value}Z` : value;
  }
  return values;
}

/** Do a form's work with its buttons off, and show what goes wrong. */
export async function reporting(form, work) {
  const general = form.querySelector(":scope > .error");
  const buttons = form.querySelectorAll("button, [type=file]");
  general.hidden = true;
  form.querySelectorAll("span.error").forEach((message) => message.remove());
  form.querySelectorAll("[aria-invalid]").forEach((input) => input.removeAttribute("aria-invalid"));
  buttons.forEach((button) => (button.disabled = true));
  try {
    await work();
  } catch (problem) {
    const placed = Object.entries(problem.fields ?? {}).filter(([name, text]) => markField(form, name, text));
    Object.assign(general, { textContent: problem.message, hidden: placed.length > 0 });
  } finally {
    buttons.forEach((button) => (button.disabled = false));
  }
}

function markField(form, name, text) {
  const input = form.querySelector(`[name="${CSS.escape(name)}"]`);
  const field = input?.closest(".field");
  if (!field) return false;
  field.append(element("span", { className: "error", role: "alert" }, text));
  field.closest("details")?.setAttribute("open", "");
  input.setAttribute("aria-invalid", "true");
  input.focus();
  return true;
}

export function goOn(form, answer) {
  if (form.dataset.then) location.assign(filled(form.dataset.then, answer));
  else location.reload();
}

const filled = (template, values) => template.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(values[name]));
