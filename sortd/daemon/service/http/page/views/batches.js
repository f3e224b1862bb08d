import { at, get, poll } from "../api.js";
import { button, download, panel, share, toggle } from "../controls.js";
import { ANY_NAME, askName } from "../dialogs.js";
import { el, redraw } from "../dom.js";
import { line, order } from "../line.js";
import { pager } from "../pager.js";
import { batchLanes, reasonShares, yieldFigures } from "../totals.js";
import { alarmName, several, when } from "../words.js";

const BATCHES_A_PAGE = 30;
const nameOf = (batch) => batch.name ?? "No batch";

export function batchesView(signal) {
  const list = el(".choices.scroll");
  const [heading, exports, report] = [el(".fixed"), el(".row.wrap"), el(".stack.grow")];
  const end = button("End batch", () => order(at`batches/end`, { batch: chosen }).then(() => show()));
  const pages = pager("day", () => show());
  let chosen = line.status.batch.id;

  async function begin() {
    const name = await askName("Begin a batch", "Batch name or number", "Begin", ANY_NAME);
    if (name) await show((await order(at`batches`, { name })).batch.id);
  }

  async function show(id = chosen) {
    chosen = id;
    end.disabled = !line.status.batch.name || id !== line.status.batch.id;
    const find = async (place) => (await get(at`batches/earlier?limit=${BATCHES_A_PAGE + 1}` + place)).reverse();
    const [listed, batch] = await Promise.all([
      pages.rows(BATCHES_A_PAGE, find, (each) => `&before=${each.started}`),
      get(at`batches/${id}`),
    ]);
    if (!listed || id !== chosen) return;
    redraw(list, [id, listed.map((each) => [each.id, each.ended])], () => listed.map((each) =>
      toggle(el("div", el("span.name", nameOf(each)), el(".small.dim", each.ended ? when(each.started) : "now")),
        each.id === id, () => show(each.id), "choice")));
    redraw(heading, batch, describe);
    redraw(report, batch, contents);
    redraw(exports, [id, batch.has_pieces], () => [
      el("a.button", { href: at`batches/${id}/report.html`, target: "_blank" }, "Print report"),
      download("Export report", at`batches/${id}/report.csv`),
      batch.has_pieces
        ? download("Export every piece", at`batches/${id}/pieces.csv`)
        : el("span.small.dim", "Its pieces have made room for newer ones."),
    ]);
  }
  poll(2000, signal, show);

  return [
    panel("Batches", null, pages.field, list, pages.steps, el(".row.even.steps", button("New batch", begin, { kind: "primary" }), end)),
    panel("Report", null, heading, report, exports),
  ];
}

function describe(batch) {
  const recipes = [...new Set(batch.recipes.map((each) => each.recipe))];
  const span = `${when(batch.started)} to ${batch.ended ? when(batch.ended) : "now"}`;
  return [el("h3.clip", nameOf(batch)), el("p.dim", [span, ...recipes].join(" · "))];
}

function lanesOf(heading, totals) {
  const lanes = Object.keys(totals.lanes).sort((one, other) => (one === "default") - (other === "default"));
  return [el("h2", heading), batchLanes(lanes, totals)];
}

function toneRow({ class: name, colour, lab, earlier }) {
  const swatch = (background) => el(".swatch", { style: { background } });
  const change = earlier && el("div", `ΔE ${earlier.delta_e.toFixed(1)} from ${earlier.name ?? `batch ${earlier.batch}`}`);
  return el(".row", swatch(colour), earlier && swatch(earlier.colour),
    el(".grow", el("b.name", name), el(".small.dim", `Lab ${lab.map((value) => value.toFixed(1)).join(", ")}`, change)));
}

function contents({ alarms, gaps, totals, passes, tones }) {
  const byPass = passes.map((each) => lanesOf(`Under ${[each.recipe, each.pass].filter(Boolean).join(" / ")}`, each.totals));
  return [
    el(".figures", yieldFigures(totals)),
    el(".columns.scroll",
      el(".stack", lanesOf("Lanes", totals), passes.length > 1 && byPass),
      el(".stack", tones.length > 0 && [el("h2", "Tones, beside an earlier batch"), tones.map(toneRow)],
        Object.keys(totals.grades).length > 0 && el("h2", "Grades"),
        Object.entries(totals.grades).map(([grade, pieces]) => share(grade, pieces, totals.to_sort)),
        el("h2", "Why not sorted"), reasonShares(totals),
        alarms.length > 0 && el("h2", "Alarms"),
        alarms.map((alarm) => el("p", alarmName(alarm.name), el("span.dim", ` × ${alarm.times}`))),
        gaps.length > 0 && el("p.warn", `The records have ${several(gaps.length, "gap")}. The printed report lists them.`))),
  ];
}
