import { at, get, poll } from "../api.js";
import { beltView, testNozzles } from "../belt.js";
import { button, figure, panel } from "../controls.js";
import { el, redraw, redrawList, svg } from "../dom.js";
import { line, onStatus, start } from "../line.js";
import { openPiece } from "../piece.js";
import { slabTile } from "../slab.js";
import { batchLanes, lanesInUse, reasonShares, yieldFigures } from "../totals.js";
import { brief, percent, reason } from "../words.js";

const PICTURES_EVERY_MS = 1000;
const PIECES_SHOWN = 12;
const STRIPS_SHOWN = 4;
const STRIP_ASPECT = 2.5;
const NOTICEABLE_DRIFT = 0.1;
const FEEDING = ["running", "dry-run"]; // in any other state, the last half minute's rate is old

const isPressed = (control) => control.ariaPressed === "true";

export function overview(signal) {
  const figures = el(".figures");
  const advice = el(".fixed");
  const pieces = el(".pieces");
  const nothing = el(".stack.empty");
  const lanes = el(".stack.scroll");
  const reasons = el(".stack.scroll");
  const dryRun = button("Dry run", () => start("dry-run"));
  const freeze = button("Freeze", () => (freeze.ariaPressed = String(!isPressed(freeze))));
  const belt = Object.keys(line.status.banks).length > 0 && beltView();
  const test = button("Test", testNozzles);
  const closeUps = button("Pieces", () => look((closeUps.ariaPressed = String(!isPressed(closeUps)))));

  onStatus(signal, (status) => {
    const { feed, camera, totals } = status;
    const now = [FEEDING.includes(status.state) ? feed.rate_per_s : 0, Math.round(status.speed_mm_per_s ?? 0), camera?.light];
    redraw(figures, [totals, now], () => [yieldFigures(totals), feedFigure(...now), lightFigure(camera?.light)]);
    advice.hidden = !feed.advice;
    redraw(advice, feed.advice, (text) => el(".alarm.cleared", el("p", el("b", "Feed rate: "), text)));
    const used = lanesInUse(status, totals.lanes);
    redraw(lanes, [totals, status.recipe], () => batchLanes(used.lanes, totals, used.meant));
    redraw(reasons, totals, reasonShares);
    redraw(nothing, !status.recipe, (needsRecipe) => (needsRecipe ? noRecipe() : "Pieces appear here as they pass the camera."));
    test.disabled = status.state !== "stopped";
    dryRun.disabled = status.mode !== "stop" || !status.recipe;
  });

  function look() {
    if (!belt) return showPieces();
    belt.node.hidden = isPressed(closeUps) || !line.status.recipe;
    if (belt.node.hidden) return showPieces();
    nothing.hidden = pieces.hidden = true;
    return belt.look();
  }

  async function showPieces() {
    const latest = (await get(at`pictures`)).slice(0, PIECES_SHOWN);
    nothing.hidden = latest.length > 0;
    pieces.hidden = !nothing.hidden;
    // Long strips need the whole width, one below another.
    const areStrips = latest.some(({ slab }) => slab && slab.length_mm > STRIP_ASPECT * slab.width_mm);
    pieces.className = areStrips ? "pieces strips" : "pieces";
    const shown = areStrips ? latest.slice(0, STRIPS_SHOWN) : latest;
    redrawList(pieces, shown, (piece) => piece.id, openable);
  }

  poll(PICTURES_EVERY_MS, signal, async () => isPressed(freeze) || look());

  return [
    el(".stack.wide", figures, advice),
    panel(belt ? "The belt" : "Latest pieces", el(".row", belt && [closeUps, test], dryRun, freeze), nothing, pieces, belt?.node),
    el(".stack", panel("Lanes", null, lanes), panel("Why not sorted", null, reasons)),
  ];
}

function openable(piece) {
  const tile = piece.slab ? slabTile(piece) : pieceTile(piece);
  return Object.assign(tile, { onclick: () => openPiece(at`pictures/${piece.id}/piece`) });
}

function noRecipe() {
  const link = (href, label) => el("a.button", { href }, label);
  return ["No recipe is in use.", el(".row", link("#teach", "Teach one"), link("#recipes", "Choose one"))];
}

function feedFigure(ratePerS, speedMmPerS) {
  return figure("Per second", ratePerS.toFixed(ratePerS < 100 ? 1 : 0), `belt ${speedMmPerS} mm/s`);
}

function lightFigure(light) {
  if (!light) return figure("Light drift", "–", "not known yet");
  const drift = Math.round(100 * (light - 1));
  const tone = Math.abs(light - 1) > NOTICEABLE_DRIFT ? "warn" : "";
  return figure("Light drift", `${drift > 0 ? "+" : drift < 0 ? "−" : ""}${Math.abs(drift)}%`, "since teaching", tone);
}

/** Vision's verdict only. Where the piece went is in its record, which a tap opens. */
function pieceTile(piece) {
  const { width, height } = piece;
  const points = piece.outline.map(([x, y]) => [x * width, y * height]);
  const picture = svg("svg", { viewBox: closeUp(points, width, height).join(" ") },
    svg("image", { href: at`pictures/${piece.id}.jpg`, width, height }),
    svg("polygon", { points: points.join(" ") }));
  const caption = piece.class
    ? [el("b.name", brief(piece.class)), el(".clip.dim", `${percent(piece.confidence, 0)} sure`)]
    : [el("b.name", reason(piece.reason)), el(".clip.dim", piece.best ? `≈ ${piece.best}` : "not sorted")];
  return el(`figure.tile.${piece.class ? "" : "rejected"}`, picture, el("figcaption", caption));
}

/** The part of the picture around an outline. */
function closeUp(points, width, height) {
  if (!points.length) return [0, 0, width, height];
  const [[left, across], [top, down]] = [width, height].map((whole, axis) => {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const span = Math.min(whole, 1.3 * (high - low));
    return [Math.max(0, Math.min((low + high - span) / 2, whole - span)), span];
  });
  return [left, top, across, down];
}
