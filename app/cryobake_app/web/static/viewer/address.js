// The view lives in the URL: the panel's form, the micrograph, and where the stage is looking.

const isDefault = (input) => {
  if (input.type === "checkbox") return !input.checked;
  if (input.options) return input.value === ([...input.options].find((option) => option.defaultSelected) ?? input.options[0]).value;
  return input.value === (input.type === "hidden" ? "" : input.defaultValue);
};

const inputsOf = (form) => form.querySelectorAll("[name]");

export function restoreForm(form, asked) {
  for (const input of inputsOf(form)) {
    if (input.type === "checkbox") input.checked = asked.getAll(input.name).includes(input.value);
    else if (asked.has(input.name)) input.value = asked.get(input.name);
  }
}

export function restoreStage(stage, asked) {
  const [x, y, zoom] = ["x", "y", "zoom"].map((name) => parseFloat(asked.get(name)));
  if ([x, y, zoom].every(Number.isFinite)) stage.look({ x, y, zoom });
}

export function remember(form, stage, others) {
  const kept = new URLSearchParams(Object.entries(others).filter(([, value]) => value));
  for (const input of inputsOf(form)) if (!isDefault(input)) kept.append(input.name, input.value);
  for (const name of stage.isFitted ? [] : ["x", "y", "zoom"]) kept.set(name, Number(stage.view[name].toPrecision(6)));
  history.replaceState(null, "", `?${kept}`);
}
