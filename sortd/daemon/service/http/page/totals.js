// A batch's counts, as the overview and the report both show them.

import { empty, figure, share } from "./controls.js";
import { el } from "./dom.js";
import { count, laneName, percent, reason, several, WORDS } from "./words.js";

export function yieldFigures({ to_sort: pieces, sorted, rejected, crowded, unsorted, teaching, escaped, answered }) {
  const notes = [
    escaped > 0 && el("span.bad", `${count(escaped)} escaped`),
    unsorted > 0 && `${count(unsorted)} ${WORDS.fates.unsorted.toLowerCase()}`,
    teaching > 0 && `+ ${count(teaching)} taught`,
    "in this batch",
  ];
  return [
    figure("Pieces", count(pieces), notes.find(Boolean)),
    figure(WORDS.fates.sorted, percent(sorted / pieces), answered ? "as told to the PLC" : several(sorted, "piece")),
    figure(WORDS.fates.rejected, percent(rejected / pieces), `${count(rejected)} by vision`),
    figure(WORDS.fates.crowded, percent(crowded / pieces), `${count(crowded)} too close`),
  ];
}

/** A batch's lanes add up to its pieces. A lane with none yet shows what it is `meant` for. */
export function batchLanes(lanes, totals, meant = () => []) {
  const held = (lane) => (totals.lanes[lane] ? Object.keys(totals.lane_classes[lane] ?? {}) : meant(lane));
  return [
    laneShares(lanes, totals.lanes, totals.to_sort, held),
    totals.unknown > 0 && share(el("b", WORDS.fates.unknown), totals.unknown, totals.to_sort, "var(--warn)"),
  ];
}

/** `meant` gives the classes that belong in a lane. */
export function laneShares(lanes, counts, total, meant) {
  return lanes.map((lane) => {
    const classes = meant(lane);
    // The end of the belt gets some of every class, and their number says nothing.
    const many = lane === "default" ? "" : `${classes.length}\u00a0classes`;
    const contents = classes.length > 2 ? many : classes.join(", ");
    const label = [el("b", laneName(lane)), " ", el("span.small.dim", { title: classes.join(", ") }, contents)];
    return share(label, counts[lane] ?? 0, total, lane === "default" ? "var(--dim)" : "");
  });
}

/** A recipe's lanes in the line's order, and any other that has been given pieces. */
export function lanesInUse({ gates, recipe }, counts) {
  const routes = [...Object.entries(recipe?.lanes ?? {}), ["rejects", recipe?.rejects]];
  const meant = (lane) => routes.filter(([, to]) => [to].flat().includes(lane)).map(([name]) => name);
  const lanes = [...gates.filter((gate) => meant(gate).length || counts[gate]), "default"];
  return { lanes, meant };
}

export function reasonShares({ reasons, to_sort: pieces }) {
  const rows = Object.entries(reasons).map(([code, n]) => share(reason(code), n, pieces, "var(--dim)"));
  return rows.length ? rows : empty("None.");
}
