// The page's one dialog, and its short confirmations.

import { actions, button, byId, fill, html } from "./dom.js";
import { sentence } from "./words.js";

const TOAST_MS = 5000;
const dialog = byId("dialog");
let toastTimer;

actions.close = () => dialog.close();
// A typed password must not stay in the page.
dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());

export const field = (label, attributes) =>
  html("label", {}, label, html("input", { required: "", dir: "auto", autocomplete: "off", ...attributes }));

export function select(label, name, choices, chosen) {
  const option = ([text, value]) => html("option", { value, selected: value === chosen && "" }, text);
  return html("label", {}, label, html("select", { name }, choices.map(option)));
}

function open(title, ...content) {
  const form = html("form", { method: "post" }, html("h2", { id: "dialog-title" }, title), content);
  dialog.close();
  dialog.replaceChildren(form);
  dialog.showModal();
  return form;
}

export const openNotice = (title, text) => open(title, html("p", {}, text), html("p", { class: "buttons" }, button("Close", "close")));

// `submit` gets the fields. Its error keeps the form open; a function that it returns is called once that has closed.
export function openForm(title, verb, content, submit) {
  const problem = html("p", { class: "problem", role: "alert" });
  const buttons = html("p", { class: "buttons" }, button("Cancel", "close"), html("button", { class: "main" }, verb));
  const form = open(title, content, problem, buttons);
  let busy = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    fill(problem);
    try {
      const then = await submit(Object.fromEntries(new FormData(form)));
      // Someone who has cancelled meanwhile wants nothing more.
      if (!form.isConnected) return;
      dialog.close();
      then?.();
    } catch (error) {
      fill(problem, sentence(error.message));
    }
    busy = false;
  });
}

export function toast(message) {
  fill(byId("toast"), sentence(message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(byId("toast")), TOAST_MS);
}
