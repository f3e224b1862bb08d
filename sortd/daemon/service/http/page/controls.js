// The parts that every view is made of.

import { el, svg } from "./dom.js";
import { count, percent } from "./words.js";

const LONG_LABEL = 26; // letters: more get a line to themselves

/** A button that ignores a second tap until `act` has finished. */
export function button(label, act, { kind = "", ...properties } = {}) {
  const node = el(`button.${kind}`, { type: "button", ...properties }, label);
  node.onclick = async () => {
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    try {
      await act();
    } finally {
      node.ariaBusy = null;
    }
  };
  return node;
}

export const toggle = (label, isOn, act, kind = "") => button(label, act, { kind, ariaPressed: String(isOn) });
export const download = (label, href) => el("a.button", { href, download: "" }, label);
export const empty = (text) => el("p.empty", text);

export function upload(label, accept, take, multiple = false) {
  const input = el("input", { type: "file", accept, multiple, hidden: true, ariaLabel: label });
  input.onchange = () => take([...input.files]).finally(() => (input.value = ""));
  return [button(label, () => input.click()), input];
}

/** `options` are [value, text] pairs. */
export function select(label, options, chosen, change) {
  const choices = options.map(([value, text]) => new Option(text, value, false, value === chosen));
  return el("select", { ariaLabel: label, onchange: (event) => change(event.target.value) }, choices);
}

/** Steps through `values`, since a glove cannot type. */
export function stepper(label, values, value, show, change) {
  const lower = values.findLast((each) => each < value);
  const higher = values.find((each) => each > value);
  const step = (sign, word, to) =>
    button(sign, () => change(to), { disabled: to === undefined, ariaLabel: `${word} ${label}` });
  return el(".row.stepper", step("−", "Lower", lower), el("output", show(value)), step("+", "Raise", higher));
}

export function panel(heading, tools, ...children) {
  return el("section.panel", { ariaLabel: heading }, el("header", el("h2", heading), tools), children);
}

export function figure(label, value, note, tone = "") {
  return el(".figure", el(".label.clip", label), el(`b.${tone}`, value), el(".small.dim", note));
}

export function meter(share, colour = "") {
  return el(".meter", { style: { "--share": Math.min(share || 0, 1), "--colour": colour } });
}

export function share(label, pieces, total, colour) {
  const name = el(".name", label);
  return el(name.textContent.length > LONG_LABEL ? ".share.long" : ".share", name, el("b", count(pieces)),
    el(".number.dim", percent(pieces / total)), meter(pieces / total, colour));
}

export function table(headings, rows) {
  return el("table",
    el("thead", el("tr", headings.map((heading) => el("th", heading)))),
    el("tbody", rows.map((cells) => el("tr", cells.map((cell) => el("td", cell))))));
}

export function thumbnail(address, alt) {
  return el("img.thumbnail", { loading: "lazy", src: `${address}?small=1`, alt });
}

/** A picture that a tap adds to or takes from the set `picked`. */
export function pickable(address, name, picked, changed, caption) {
  const tile = el("button.tile", { ariaPressed: String(picked.has(name)) }, thumbnail(address, name), caption);
  tile.onclick = () => {
    if (!picked.delete(name)) picked.add(name);
    tile.ariaPressed = String(picked.has(name));
    changed();
  };
  return tile;
}

export const icon = (d) => svg("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d }));
