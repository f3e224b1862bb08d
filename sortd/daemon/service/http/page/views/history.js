// Everything that happened, and every piece, a page at a time from any moment back.

import { at, get, poll } from "../api.js";
import { button, empty, panel, table, toggle } from "../controls.js";
import { el, redraw } from "../dom.js";
import { pager } from "../pager.js";
import { destination, openPiece, sighting, whyNotSorted } from "../piece.js";
import { alarmName, plain, several, title, when, WORDS } from "../words.js";

const ROWS_A_PAGE = 50;

const LISTS = {
  Events: {
    address: at`history`,
    headings: ["Time", "Who", "What"],
    cells: (row) => [row.who, EVENTS[row.kind](row)],
  },
  Pieces: {
    address: at`pieces/earlier`,
    headings: ["Time", "Vision saw", "Went to", "Why not sorted", ""],
    cells: (row) => [sighting(row), destination(row), whyNotSorted(row), button("Open", () => openPiece(at`pieces/${row.id}`))],
  },
};

const EVENTS = {
  state: ({ code }) => ["The line: ", el("b", title(code))],
  change: ({ code }) => code,
  alarm: ({ code, event, detail }) => [el("b", alarmName(code)), ` ${event}`, detail && el(".small.dim.lines", plain(detail))],
  gap: ({ code, detail }) => [
    el("b", `No record of ${detail ? several(Number(detail), "piece") : "what passed"}`),
    el(".small.dim", WORDS.gaps[code] ?? code),
  ],
};

export function historyView(signal) {
  const [tabs, log] = [el(".row"), el(".scroll.log")];
  const pages = pager("second", () => show().then(() => log.scrollTo(0, 0)));
  let chosen = "Events";

  async function show() {
    redraw(tabs, chosen, () => Object.keys(LISTS).map((tab) => toggle(tab, tab === chosen, () => pages.search((chosen = tab)))));
    const { address, headings, cells } = LISTS[chosen];
    const find = async (place) => (await get(`${address}?limit=${ROWS_A_PAGE + 1}${place}`)).reverse();
    const rows = await pages.rows(ROWS_A_PAGE, find, (row) => `&before=${row.time}&below=${row.id ?? 0}`);
    if (!rows) return;
    redraw(log, rows, () => (rows.length ? table(headings, rows.map((row) => [when(row.time), ...cells(row)])) : empty("Nothing.")));
  }

  // Pieces come too fast to be read or tapped in a list that follows them.
  poll(2000, signal, async () => chosen === "Events" && show());
  return panel("History", [pages.field, tabs], log, pages.steps);
}
