import { at, get, poll } from "../api.js";
import { button, download, panel, toggle } from "../controls.js";
import { ANY_NAME, askName } from "../dialogs.js";
import { el, redraw } from "../dom.js";
import { line, order } from "../line.js";
import { laneShares, reasonShares, withoutTeaching, yieldFigures } from "../totals.js";
import { several, title, when } from "../words.js";

const nameOf = (batch) => batch.name ?? "No batch";

export function batchesView(signal) {
  const list = el(".choices.scroll");
  const [heading, exports, report] = [el(".fixed"), el(".row.wrap"), el(".stack.grow")];
  const end = button("End batch", async () => {
    const { id } = line.status.batch;
    await order(at`batches/end`);
    await show(id);
  });
  let chosen = line.status.batch.id;

  async function begin() {
    const name = await askName("Begin a batch", "Batch name or number", "Begin", ANY_NAME);
    if (name) await show((await order(at`batches`, { name })).batch.id);
  }

  async function show(id = chosen) {
    chosen = id;
    const [batches, batch] = await Promise.all([get(at`batches`), get(at`batches/${id}`)]);
    if (id !== chosen) return;
    end.disabled = !line.status.batch.name;
    const listed = batches.filter((each) => each.name || each.pieces || each.id === id).reverse();
    redraw(list, [id, listed.map((each) => [each.id, each.ended])], () => listed.map((each) =>
      toggle([el("span.name", nameOf(each)), el("span.small.dim", each.ended ? when(each.started) : "now")],
        each.id === id, () => show(each.id), "choice")));
    redraw(heading, batch, describe);
    redraw(report, batch, contents);
    redraw(exports, id, () => [
      el("a.button", { href: at`batches/${id}/report.html`, target: "_blank" }, "Print report"),
      download("Export report", at`batches/${id}/report.csv`),
      download("Export every piece", at`batches/${id}/pieces.csv`),
    ]);
  }
  poll(2000, signal, show);

  return [
    panel("Batches", null, list, el(".choices.fixed", button("New batch", begin, { kind: "primary" }), end)),
    panel("Report", null, heading, report, exports),
  ];
}

function describe(batch) {
  const recipes = [...new Set(batch.recipes.map((each) => each.recipe))];
  const span = `${when(batch.started)} to ${batch.ended ? when(batch.ended) : "now"}`;
  return [el("h3.clip", nameOf(batch)), el("p.dim", [span, ...recipes].join(" · "))];
}

function contents({ alarms, gaps, ...batch }) {
  const totals = withoutTeaching(batch.totals);
  const lanes = Object.keys(totals.lanes).sort((one, other) => (one === "default") - (other === "default"));
  const held = (lane) => Object.keys(totals.lane_classes[lane] ?? {});
  return [
    el(".figures", yieldFigures(totals)),
    el(".columns.scroll",
      el(".stack", el("h2", "Lanes"), laneShares(lanes, totals.lanes, totals.pieces, held)),
      el(".stack", el("h2", "Why pieces rode on"), reasonShares(totals),
        alarms.length > 0 && el("h2", "Alarms"),
        alarms.map((alarm) => el("p", title(alarm.name), el("span.dim", ` × ${alarm.times}`))),
        gaps.length > 0 && el("p.warn", `The records have ${several(gaps.length, "gap")}. The printed report lists them.`))),
  ];
}
