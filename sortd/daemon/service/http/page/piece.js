// One piece's record in words, and the dialog that shows all of it.

import { get } from "./api.js";
import { ask } from "./dialogs.js";
import { el } from "./dom.js";
import { capital, count, laneName, percent, reason, WORDS } from "./words.js";

export function sighting(piece) {
  const seen = piece.class ? `${piece.class} · ${percent(piece.confidence, 0)}` : piece.best ? `≈ ${piece.best}` : "–";
  const notes = [piece.grade, piece.pieces > 1 && `${piece.pieces} pieces`, piece.seen_whole === false && "seen in part"];
  return [seen, ...notes].filter(Boolean).join(" · ");
}

export function destination({ outcome, lane, confirmed, escaped }) {
  if (outcome === "unknown") return lane ? `Sent for ${lane}, with no report` : WORDS.fates.unknown;
  if (outcome === "fired") return confirmed ? `${lane}, confirmed` : lane;
  return escaped ? el("span.warn", `${laneName(null)}, unchecked`) : laneName(null);
}

export function whyNotSorted(piece) {
  return [piece.reason && reason(piece.reason), piece.rule && el(".small.dim", capital(piece.rule))];
}

export async function openPiece(address) {
  const piece = await get(address);
  const sizes = [piece.seen_length_mm ?? piece.length_mm, piece.width_mm].filter(Boolean);
  const facts = {
    "Seen": new Date(piece.time * 1000).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "medium" }),
    "Vision saw": sighting(piece),
    "Went to": destination(piece),
    "Why": (piece.reason || piece.rule) && whyNotSorted(piece),
    "Size": sizes.length > 0 && `${sizes.map((mm) => mm.toFixed(mm < 100 ? 1 : 0)).join(" × ")} mm`,
    "Across": piece.across_mm !== null && `${piece.across_mm.toFixed(0)} mm from the middle`,
    "Recipe": [piece.recipe, piece.pass].filter(Boolean).join(" · "),
    "Batch": piece.batch_name,
  };
  const picture = piece.picture
    ? el("img", { src: `.${piece.picture}`, alt: "Its picture" })
    : el("p.empty", "No picture of this piece is kept.");
  const listed = Object.entries(facts).map(([label, value]) => value && [el("dt.label", label), el("dd", value)]);
  await ask(`Piece ${count(piece.id)}`, el(".piece", picture, el("dl", listed)), "Close", null);
}
