import { alarmCard, alarmsOf } from "../alarm.js";
import { at } from "../api.js";
import { button, empty, panel } from "../controls.js";
import { el, redraw } from "../dom.js";
import { onStatus, order } from "../line.js";

export function alarmsView(signal) {
  const present = el(".stack.scroll");
  let shown = [];
  // By name, so that the tap cannot answer an alarm that has yet to appear here.
  const acknowledge = ({ name }) => order(at`alarms/acknowledge`, { name });
  const all = button("Acknowledge all", () => Promise.all(shown.map(acknowledge)));

  onStatus(signal, (status) => {
    const alarms = alarmsOf(status);
    shown = alarms.filter((alarm) => !alarm.acknowledged);
    all.disabled = !shown.length;
    redraw(present, alarms, () => (alarms.length ? alarms.map((alarm) => alarmCard(alarm)) : empty("No alarms.")));
  });

  return panel("Alarms", all, present);
}
