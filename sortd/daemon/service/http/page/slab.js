// A whole slab, lying with its leading end on the left, with a box round each defect.

import { at } from "./api.js";
import { el, svg } from "./dom.js";
import { capital, percent, reason, several, title } from "./words.js";

const BOX_MARGIN_MM = 2; // so that the line does not hide a small defect

export function slabTile(piece) {
  const { length_mm: length, width_mm: width, defects, grade, rule } = piece.slab;
  // The face and the defects are given with the belt running down, so both are turned together.
  const picture = svg("svg", { viewBox: `0 0 ${length} ${width}` },
    svg("g", { transform: `translate(0 ${width}) rotate(-90)` },
      svg("image", { href: at`pictures/${piece.id}.jpg`, width, height: length, preserveAspectRatio: "none" }),
      defects.map(defectBox)));
  const verdict = piece.class ? [piece.class, grade].filter(Boolean).join(" · ") : reason(piece.reason);
  const facts = [
    piece.class && `${percent(piece.confidence, 0)} sure`,
    `${Math.round(length)} × ${Math.round(width)} mm${piece.in_part ? ", seen in part" : ""}`,
    defects.length > 0 && several(defects.length, "defect"),
  ];
  return el(`figure.tile.slab.${piece.class ? "" : "rejected"}`, picture,
    el("figcaption", el("b", verdict), " ", el("span.dim", facts.filter(Boolean).join(" · ")), rule && el("div", capital(rule))));
}

function defectBox({ kind, across_mm: across, along_mm: along, width_mm: wide, length_mm: long }) {
  const [width, height] = [wide + 2 * BOX_MARGIN_MM, long + 2 * BOX_MARGIN_MM];
  return svg("rect", { x: across - width / 2, y: along - height / 2, width, height },
    svg("title", {}, `${title(kind)}, ${Math.round(Math.max(wide, long))} mm`));
}
