// Everything that happened, and every piece, a page at a time from any moment back.

import { at, get, poll } from "../api.js";
import { button, empty, panel, table, toggle } from "../controls.js";
import { el, redraw } from "../dom.js";
import { alarmName, capital, laneName, percent, plain, reason, title, when, WORDS } from "../words.js";

const ROWS_A_PAGE = 50;

const LISTS = {
  Events: {
    address: at`history`,
    headings: ["Time", "Who", "What"],
    cells: (row) => [row.who, EVENTS[row.kind](row)],
  },
  Pieces: {
    address: at`pieces/earlier`,
    headings: ["Time", "Vision saw", "Went to", "Why not sorted"],
    cells: (row) => [sighting(row), destination(row), [row.reason && reason(row.reason), row.rule && el(".small.dim", capital(row.rule))]],
  },
};

const EVENTS = {
  state: ({ code }) => ["The line: ", el("b", title(code))],
  change: ({ code }) => code,
  alarm: ({ code, event, detail }) => [el("b", alarmName(code)), ` ${event}`, detail && el(".small.dim.lines", plain(detail))],
};

function sighting(piece) {
  const seen = piece.class ? `${piece.class} · ${percent(piece.confidence, 0)}` : piece.best ? `≈ ${piece.best}` : "–";
  const notes = [piece.grade, piece.pieces > 1 && `${piece.pieces} pieces`, piece.seen_whole === false && "seen in part"];
  return [seen, ...notes].filter(Boolean).join(" · ");
}

function destination({ outcome, lane, confirmed, escaped }) {
  if (outcome === "unknown") return lane ? `Sent for ${lane}, with no report` : WORDS.fates.unknown;
  if (outcome === "fired") return confirmed ? `${lane}, confirmed` : lane;
  return escaped ? el("span.warn", `${laneName(null)}, unchecked`) : laneName(null);
}

export function historyView(signal) {
  const [tabs, steps, log] = [el(".row"), el(".row.even"), el(".scroll.log")];
  const moment = el("input", { type: "datetime-local", ariaLabel: "Up to this time", onchange: search });
  let chosen = "Events";
  let pages = []; // where each page that was turned to begins; none for the newest

  function search() {
    // The field gives a minute, and all of that minute is meant.
    return show(chosen, moment.value ? [`&before=${new Date(moment.value) / 1000 + 60}`] : []);
  }

  async function show(name = chosen, turned = pages) {
    [chosen, pages] = [name, turned];
    if (!turned.length && document.activeElement !== moment) moment.value = "";
    redraw(tabs, name, () => Object.keys(LISTS).map((tab) => toggle(tab, tab === name, () => show(tab, []))));
    const { address, headings, cells } = LISTS[name];
    const found = (await get(`${address}?limit=${ROWS_A_PAGE + 1}${turned.at(-1) ?? ""}`)).reverse();
    if (name !== chosen || turned !== pages) return;
    const rows = found.slice(0, ROWS_A_PAGE);
    const older = found.length > rows.length && `&before=${rows.at(-1).time}&below=${rows.at(-1).id ?? 0}`;
    redraw(log, rows, () => (rows.length ? table(headings, rows.map((row) => [when(row.time), ...cells(row)])) : empty("Nothing.")));
    steps.older = older;
    redraw(steps, [name, turned, Boolean(older)], () => [
      button("Newer", () => turn(turned.slice(0, -1)), { disabled: !turned.length }),
      button("Older", () => turn([...turned, steps.older]), { disabled: !older }),
    ]);
  }

  const turn = (to) => show(chosen, to).then(() => log.scrollTo(0, 0));
  poll(2000, signal, show);
  return panel("History", [el("label.row", el("span.label", "Up to"), moment), tabs], log, steps);
}
