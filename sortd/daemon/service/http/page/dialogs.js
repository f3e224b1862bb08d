import { button } from "./controls.js";
import { el, fill } from "./dom.js";
import { capital, plain } from "./words.js";

const NOTICE_MS = 2500;
// The second half of a double tap must not answer the question that the first half brought up.
export const DOUBLE_TAP_MS = 700;
export const ANY_NAME = { pattern: String.raw`.*\S.*` };
// The daemon has the full rule. These names could not even be sent to it in an address.
const FILE_NAME = { pattern: String.raw`\s*[^.\/\s][^\/]*`, title: "No / in it, and no dot at its start." };

/** Resolves to the form's values, or to null if the operator declines or `withdrawn` aborts. */
export function ask(heading, body, yes, no = "Cancel", withdrawn = null) {
  const agree = yes && el("button.primary", { value: "yes", disabled: true }, yes);
  if (agree) setTimeout(() => (agree.disabled = false), DOUBLE_TAP_MS);
  const form = el("form", { method: "dialog" }, el("h3", heading), body,
    el(".row.even", no && button(no, () => dialog.close()), agree));
  const dialog = document.body.appendChild(el("dialog", { ariaLabel: heading }, form));
  dialog.addEventListener("keydown", (event) => event.key === "Escape" && dialog.close());
  withdrawn?.addEventListener("abort", () => dialog.close());
  // Not modal, since that would put Stop out of reach. The rest is locked by hand.
  dialog.show();
  lockBehindDialogs();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      resolve(dialog.returnValue ? Object.fromEntries(new FormData(form)) : null);
      dialog.remove();
      lockBehindDialogs();
    };
  });
}

function lockBehindDialogs() {
  const isOpen = document.querySelector("dialog") !== null;
  for (const node of document.querySelectorAll("#nav, #banner, #view, #header .start")) node.inert = isOpen;
}

export function nameField(label, value = "", name = "name", rule = FILE_NAME) {
  const properties = { name, value, required: true, maxLength: 60, autocomplete: "off", ...rule };
  return el("label.field", el("span.label", label), el("input", properties));
}

export async function askName(heading, label, yes, rule = FILE_NAME) {
  return (await ask(heading, nameField(label, "", "name", rule), yes))?.name.trim();
}

export function explain({ message, remedy, where }) {
  const details = [remedy && el("p.lines", capital(plain(remedy))), where && el("p.small.dim.lines", where)];
  return ask(capital(plain(message)), el(".stack", details), "Close", null);
}

/** Has the browser ask before a reload, or a closed tab, loses work that is held only here. */
export function guardUnsaved(hasUnsaved) {
  addEventListener("beforeunload", (event) => hasUnsaved() && event.preventDefault());
}

export function notify(text) {
  const notice = fill(document.getElementById("notice"), text);
  clearTimeout(notice.timer);
  notice.timer = setTimeout(() => fill(notice), NOTICE_MS);
}
