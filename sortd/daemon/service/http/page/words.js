// How figures and the API's codes are put to an operator.

import { at, get } from "./api.js";

/** The daemon's own words, which its printed reports use too. */
export const WORDS = await load();

function load() {
  return get(at`words`).catch(() => new Promise((resolve) => setTimeout(resolve, 1000)).then(load));
}

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
/** The daemon marks names with backticks, for the terminal and the manual. */
export const plain = (text) => text.replace(/`([^`]*)`/g, "“$1”");
export const title = (code) => capital(code.replaceAll("-", " "));
export const reason = (code) => WORDS.reasons[code] ?? code;
export const alarmName = (code) => WORDS.alarms[code] ?? code;
export const laneName = (lane) => (!lane || lane === "default" ? WORDS.default_lane : lane);
export const count = (number) => number.toLocaleString("en");
export const several = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const limit = (share) => `${Number((100 * share).toPrecision(3))}%`;

/** Long names often differ only at their ends, so it is the middle that goes. */
export const brief = (name) => name.replace(/^(.{12}).{6,}(.{18})$/u, "$1…$2");

export function percent(share, digits = 1) {
  return Number.isFinite(share) ? `${(100 * share).toFixed(digits)}%` : "–";
}

export function when(seconds) {
  const time = new Date(seconds * 1000);
  const isToday = time.toDateString() === new Date().toDateString();
  const style = isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "medium" };
  return time.toLocaleString("en-GB", style);
}

/** Names in a recipe match whatever their letter case. */
export const sameName = (one, other) => one.normalize().toLowerCase() === other.normalize().toLowerCase();
