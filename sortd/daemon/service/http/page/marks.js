// Marks a slab's defects, or what is nugget and what is machine: choose a kind, then tap two opposite corners.

import { get, put } from "./api.js";
import { button, toggle } from "./controls.js";
import { ask } from "./dialogs.js";
import { el, fill, svg } from "./dom.js";
import { title } from "./words.js";

const USUAL_KINDS = ["live-knot", "dead-knot", "crack"];
const NO_DEFECT = "piece";
const SCENE_KINDS = ["piece", "background"];
const HINTS = {
  slab: "Tap two opposite corners of each defect. Tap a box to take it away. Mark every defect of a photo, or none.",
  nugget: "If outlines follow the machine, tap two opposite corners of a patch that is all piece, or all background. Tap a box to take it away.",
};
const SHORTER_SIDE_VH = 42;

/** `photo` and `marksAddress` are the addresses of the picture and of its marks. */
export async function markPhoto(name, photo, marksAddress, product) {
  const image = el("img", { src: photo, alt: name });
  const [saved, isShown] = await Promise.all([get(marksAddress), image.decode().then(() => true, () => false)]);
  if (!isShown) return ask("A browser cannot show this photo", el("p", "Mark it in marks.csv, or upload it as PNG or JPEG."), "Close", null);
  const { naturalWidth: width, naturalHeight: height } = image;
  const isSlab = product === "slab";
  const kinds = new Set(isSlab ? [...(saved.kinds.length ? saved.kinds : USUAL_KINDS), NO_DEFECT] : SCENE_KINDS);
  const kindName = (kind) => (isSlab && kind === NO_DEFECT ? "No defect" : title(kind));
  const [layer, tools] = [svg("svg", { viewBox: `0 0 ${width} ${height}` }), el(".row.wrap")];
  let [marks, [kind], corner] = [saved.marks, kinds, null];

  const other = el("input", { placeholder: "Another kind", ariaLabel: "Another kind", maxLength: 60 });
  other.oninput = () => show((kind = other.value.trim() || [...kinds][0]));

  layer.onclick = (event) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(layer.getScreenCTM().inverse());
    const tapped = marks.findLast((mark) => x >= mark.x && x <= mark.x + mark.width && y >= mark.y && y <= mark.y + mark.height);
    if (corner) {
      const side = (from, to) => Math.max(1, Math.round(Math.abs(to - from)));
      const [left, top] = [Math.min(x, corner.x), Math.min(y, corner.y)].map((value) => Math.max(0, Math.round(value)));
      marks = [...marks, { kind, x: left, y: top, width: side(corner.x, x), height: side(corner.y, y) }];
      corner = null;
    } else if (tapped) marks = marks.filter((mark) => mark !== tapped);
    else corner = { x, y };
    show();
  };

  function show() {
    const unit = Math.min(width, height) / 20;
    fill(layer,
      marks.map(({ kind: named, ...box }) =>
        [svg("rect", box), svg("text", { x: box.x, y: Math.max(unit, box.y - unit / 3), "font-size": unit }, kindName(named))]),
      corner && svg("circle", { cx: corner.x, cy: corner.y, r: unit / 4 }));
    fill(tools, [...kinds].map((each) => toggle(kindName(each), each === kind, () => show((kind = each), (other.value = "")))),
      button("Undo", () => show(corner ? (corner = null) : (marks = marks.slice(0, -1))), { disabled: !corner && !marks.length }));
  }

  show();
  // A long slab is shown large enough for a finger, and scrolls along its length.
  image.style[width > height ? "height" : "width"] = `${SHORTER_SIDE_VH}vh`;
  const hint = el("p.small.dim", HINTS[product]);
  const body = [el(".marking", el("div", image, layer)), el(".row", tools, isSlab && other), hint];
  if (await ask(`Mark ${name}`, body, "Save")) await put(marksAddress, { marks });
}
