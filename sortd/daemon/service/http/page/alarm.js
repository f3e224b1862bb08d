import { at } from "./api.js";
import { button } from "./controls.js";
import { el } from "./dom.js";
import { confirmBinsEmptied, order } from "./line.js";
import { title, when } from "./words.js";

const EFFECTS = ["warn", "hold", "fault"];
// These ask the operator for something. Once that is done, there is nothing left to acknowledge.
const REQUESTS = ["no-recipe", "empty-bins"];
const holdsOn = (alarm) => alarm.active || (alarm.latches && !alarm.acknowledged);

/** The most urgent first. */
export function alarmsOf({ alarms }) {
  const urgency = (alarm) => 10 * holdsOn(alarm) + EFFECTS.indexOf(alarm.effect);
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
      el("b", title(alarm.name)),
      el("span.small.dim", ` · ${when(alarm.raised)}${times}${alarm.active ? "" : " · cleared"}`),
      el("p", alarm.cause, " ", el("b", alarm.remedy)),
      alarm.detail && el("p.small.dim.lines.detail", alarm.detail)),
    answers(alarm), more);
}

function answers(alarm) {
  if (alarm.name === "empty-bins" && alarm.active) {
    return [
      button("Keep the old", () => order(at`recipe/cancel`)),
      button("Change", confirmBinsEmptied, { kind: "primary" }),
    ];
  }
  return !alarm.acknowledged && button("Acknowledge", () => order(at`alarms/acknowledge`, { name: alarm.name }));
}
