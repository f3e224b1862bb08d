// A batch's counts, as the overview and the report both show them.

import { empty, figure, share } from "./controls.js";
import { el } from "./dom.js";
import { count, laneName, percent, reason, several } from "./words.js";

/** Pieces that were fed only to be photographed would spoil every share. */
export function withoutTeaching(totals) {
  const { teaching, pieces, lanes } = totals;
  const { teaching: _, ...reasons } = totals.reasons;
  const rodeOn = Math.max(0, (lanes.default ?? 0) - teaching);
  return { ...totals, pieces: pieces - teaching, lanes: { ...lanes, default: rodeOn }, reasons };
}

export function yieldFigures({ pieces, sorted, rejected, crowded, unsorted, unknown, teaching }) {
  const other = unsorted + unknown;
  const note = other ? `${count(other)} missed` : teaching ? `+ ${count(teaching)} taught` : "in this batch";
  return [
    figure("Pieces", count(pieces), note),
    figure("Sorted", percent(sorted / pieces), several(sorted, "piece")),
    figure("Rejected", percent(rejected / pieces), `${count(rejected)} by vision`),
    figure("Crowded", percent(crowded / pieces), `${count(crowded)} too close`),
  ];
}

/** `meant` gives the classes that belong in a lane. */
export function laneShares(lanes, counts, total, meant) {
  return lanes.map((lane) => {
    const classes = meant(lane);
    const contents = classes.length > 2 ? `${classes.length} classes` : classes.join(", ");
    const label = [el("b", laneName(lane)), " ", el("span.small.dim", { title: classes.join(", ") }, contents)];
    return share(label, counts[lane] ?? 0, total, lane === "default" ? "var(--dim)" : "");
  });
}

/** A recipe's lanes in the line's order, and any other that has been given pieces. */
export function lanesInUse({ gates, recipe }, counts) {
  const routes = Object.entries(recipe?.lanes ?? {});
  const meant = (lane) => routes.filter(([, to]) => [to].flat().includes(lane)).map(([name]) => name);
  const lanes = [...gates.filter((gate) => meant(gate).length || counts[gate]), "default"];
  return { lanes, meant };
}

export function reasonShares({ reasons, pieces }) {
  const rows = Object.entries(reasons).map(([code, n]) => share(reason(code), n, pieces, "var(--dim)"));
  return rows.length ? rows : empty("None.");
}
