import { at } from "./api.js";
import { button } from "./controls.js";
import { DOUBLE_TAP_MS } from "./dialogs.js";
import { el } from "./dom.js";
import { confirmBinsEmptied, order } from "./line.js";
import { goToCheck } from "./views/check.js";
import { alarmName, plain, when } from "./words.js";

const EFFECTS = ["warn", "hold", "fault"];
// These ask the operator for something. Once that is done, there is nothing left to acknowledge.
const REQUESTS = ["no-recipe", "empty-bins"];
const holdsOn = (alarm) => alarm.active || (alarm.latches && !alarm.acknowledged);

/** A fault that is over comes before the warnings, since it is often what caused them. */
function urgency(alarm) {
  const effect = EFFECTS.indexOf(alarm.effect);
  if (holdsOn(alarm)) return effect > 0 ? 6 + effect : REQUESTS.includes(alarm.name) ? 5 : 3;
  return alarm.effect === "fault" ? 4 : effect;
}

/** The most urgent first. */
export function alarmsOf({ alarms }) {
  return alarms
    .filter((alarm) => alarm.active || !REQUESTS.includes(alarm.name))
    // Rounded, so that the same alarm compares equal from one status to the next.
    .map((alarm) => ({ ...alarm, raised: Math.round(alarm.raised) }))
    .sort((one, other) => urgency(other) - urgency(one) || one.name.localeCompare(other.name));
}

export function alarmCard(alarm, ...more) {
  const times = alarm.times_raised > 1 ? `, ${alarm.times_raised} times` : "";
  const look = !holdsOn(alarm) ? "cleared" : alarm.effect === "fault" ? "stops" : "";
  return el(`.alarm.${look}`, { role: "alert" },
    el(".grow",
      el("b", alarmName(alarm.name)),
      el("span.small.dim", ` · ${when(alarm.raised)}${times}${alarm.active ? "" : " · cleared"}`),
      el("p", plain(alarm.cause), " ", el("b", holdsOn(alarm) ? plain(alarm.remedy) : "That is over.")),
      alarm.detail && el("p.small.dim.lines.detail", plain(alarm.detail))),
    answers(alarm), more);
}

let answeredMs = -Infinity;

/** The next alarm takes the place of one that is answered, and a double tap must not answer it too. */
function answer(label, act, options) {
  return button(label, () => {
    if (performance.now() - answeredMs < DOUBLE_TAP_MS) return null;
    answeredMs = performance.now();
    return act();
  }, options);
}

function answers(alarm) {
  if (alarm.name === "empty-bins" && alarm.active) {
    return [
      answer("Keep the old", () => order(at`recipe/cancel`)),
      answer("Change", confirmBinsEmptied, { kind: "primary" }),
    ];
  }
  return [
    alarm.name === "pictures-changed" && alarm.active && answer("Check a sample", goToCheck, { kind: "primary" }),
    !alarm.acknowledged && answer("Acknowledge", () => order(at`alarms/acknowledge`, { name: alarm.name })),
  ];
}
