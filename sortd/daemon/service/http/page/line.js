// The line's latest status, and the orders that more than one view gives.

import { at, get, post } from "./api.js";
import { table } from "./controls.js";
import { ask } from "./dialogs.js";
import { el } from "./dom.js";
import { laneName } from "./words.js";

const SILENT_AFTER_MS = 4000;

/** Fires "status" after each look. `status` is the last one heard, even while `isOffline`. */
export const line = Object.assign(new EventTarget(), { status: null, isOffline: false });

export async function refresh() {
  const heard = await get(at`status`, { signal: AbortSignal.timeout(SILENT_AFTER_MS) }).catch(() => null);
  Object.assign(line, { status: heard ?? line.status, isOffline: !heard });
  line.dispatchEvent(new Event("status"));
}

export function onStatus(signal, show) {
  line.addEventListener("status", () => show(line.status), { signal });
  show(line.status);
}

export const order = (address, body) => post(address, body).finally(refresh);
export const start = (mode) => order(at`start`, { mode });
export const stop = () => order(at`stop`);

/** Says whether the change went through. It may first need bins to be emptied. */
export async function changeRecipe(address, body) {
  try {
    await order(address, body);
    return true;
  } catch (error) {
    if (!error.bins) throw error;
    return confirmBinsEmptied();
  }
}

/** The question is put only to a line that has stopped, and is withdrawn if it sorts again. */
export async function confirmBinsEmptied() {
  await refresh();
  const { pending, mode } = line.status;
  if (!pending) return true;
  const why = [
    el("p", `With ${pending.name}, other pieces go into these bins.`),
    el(".scroll.bins", table(["Bin", "Holds now"],
      Object.entries(pending.bins).map(([bin, contents]) => [el("b", laneName(bin)), contents.join(", ")]))),
  ];
  const { question } = pending;
  const isOutdated = (status) => status.pending?.question !== question;
  if (question) {
    if (!(await askUntil(isOutdated, "Empty these bins first", why, "They are empty"))) return false;
    await order(at`recipe/confirm`, { question });
    return true;
  }
  if (mode === "sort") {
    if (!(await ask("Stop the line to empty bins", why, "Stop the line", "Not now"))) return false;
    await stop();
  }
  if (!isOutdated(line.status)) await askUntil(isOutdated, "The last pieces are being sorted", [why, el("progress")], null);
  return Boolean(line.status.pending?.question) && confirmBinsEmptied();
}

function askUntil(isOutdated, heading, body, yes) {
  const over = new AbortController();
  const answer = ask(heading, body, yes, "Not now", over.signal);
  onStatus(over.signal, (status) => isOutdated(status) && over.abort());
  return answer.finally(() => over.abort());
}
