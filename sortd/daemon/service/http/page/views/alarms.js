import { alarmCard, alarmsOf } from "../alarm.js";
import { at, get, poll } from "../api.js";
import { button, empty, panel, table, toggle } from "../controls.js";
import { el, redraw } from "../dom.js";
import { onStatus, order } from "../line.js";
import { title, when } from "../words.js";

const LOGS = {
  Alarms: {
    address: at`alarms/history`,
    headings: ["Time", "Alarm", "Event", "Detail"],
    cells: (row) => [title(row.name), row.event, row.detail],
  },
  Changes: { address: at`changes`, headings: ["Time", "Who", "What"], cells: (row) => [row.who, row.what] },
};

export function alarmsView(signal) {
  const present = el(".stack.scroll");
  const tabs = el(".row");
  const log = el(".scroll.log");
  const all = button("Acknowledge all", () => order(at`alarms/acknowledge`));
  let chosen = "Alarms";

  onStatus(signal, (status) => {
    const alarms = alarmsOf(status);
    all.disabled = alarms.every((alarm) => alarm.acknowledged);
    redraw(present, alarms, () => (alarms.length ? alarms.map((alarm) => alarmCard(alarm)) : empty("No alarms.")));
  });

  async function showLog(name = chosen) {
    chosen = name;
    redraw(tabs, name, () => Object.keys(LOGS).map((tab) => toggle(tab, tab === name, () => showLog(tab))));
    const { address, headings, cells } = LOGS[name];
    const rows = (await get(address)).reverse();
    if (name === chosen) redraw(log, rows, () => table(headings, rows.map((row) => [when(row.time), ...cells(row)])));
  }
  poll(2000, signal, showLog);

  return [panel("Now", all, present), panel("History", tabs, log)];
}
