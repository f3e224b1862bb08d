import { alarmCard, alarmsOf } from "../alarm.js";
import { at } from "../api.js";
import { button, empty, panel } from "../controls.js";
import { el, redraw } from "../dom.js";
import { onStatus, order } from "../line.js";

export function alarmsView(signal) {
  const present = el(".stack.scroll");
  const all = button("Acknowledge all", () => order(at`alarms/acknowledge`));

  onStatus(signal, (status) => {
    const alarms = alarmsOf(status);
    all.disabled = alarms.every((alarm) => alarm.acknowledged);
    redraw(present, alarms, () => (alarms.length ? alarms.map((alarm) => alarmCard(alarm)) : empty("No alarms.")));
  });

  return panel("Alarms", all, present);
}
