// A wide belt from above, running upwards: the latest stretch, and the banks that it goes on to.

import { at, get } from "./api.js";
import { button, select, stepper } from "./controls.js";
import { ask } from "./dialogs.js";
import { el, fill, redraw, svg } from "./dom.js";
import { line, order } from "./line.js";
import { count, laneName } from "./words.js";

const WIDTH = 1000; // of the drawing, in its own units
const [BAR_HEIGHT, BANK_HEIGHT] = [46, 90];
const BANK_COLOURS = ["#1e88ff", "#12b35b", "#c44dff", "#00b8c4"];
const [RIDING_COLOUR, REJECTED_COLOUR] = ["#7b8794", "#ff4a1d"];

const colourOf = (lane) => BANK_COLOURS[line.status.gates.indexOf(lane) % BANK_COLOURS.length] ?? RIDING_COLOUR;

export function beltView() {
  const [drawing, legend] = [svg("svg", { role: "img", "aria-label": "The belt" }), el(".row.wrap.small.legend")];
  let stretch = null;

  async function look() {
    const latest = await get(at`belt`);
    // Loaded first, or its outlines would stand on the picture before.
    if (latest && latest.id !== stretch?.id) stretch = await withPicture(latest).catch(() => stretch);
    const { banks, gates } = line.status;
    const top = gates.length * BANK_HEIGHT;
    const height = stretch ? (WIDTH * stretch.height) / stretch.width : WIDTH / 3;
    const acrossMm = stretch?.across_mm ?? reachMm(Object.values(banks));
    drawing.setAttribute("viewBox", `0 0 ${WIDTH} ${top + height}`);
    redraw(drawing, [stretch?.id, banks], () => [
      gates.map((name, place) => bankBars(name, banks[name], acrossMm, top - place * BANK_HEIGHT)),
      svg("svg", { y: top, width: WIDTH, height }, stretch ? outlined(stretch, height) : noPicture(height)),
    ]);
    redraw(legend, gates, () => [
      [...gates, null].map((lane) => key(laneName(lane), colourOf(lane))),
      key("Rejected", REJECTED_COLOUR, "rejected"),
    ]);
  }

  return { node: el(".stack.grow.belt", drawing, legend), look };
}

async function withPicture(stretch) {
  const picture = Object.assign(new Image(), { src: at`belt/${stretch.id}.jpg` });
  await picture.decode();
  return { ...stretch, address: picture.src };
}

const pitchMm = (bank) => (bank.last_nozzle_mm - bank.first_nozzle_mm) / (bank.strokes.length - 1);
const reachMm = (banks) => Math.max(...banks.map((bank) =>
  2 * Math.max(Math.abs(bank.first_nozzle_mm), Math.abs(bank.last_nozzle_mm)) + Math.abs(pitchMm(bank))));
const key = (label, colour, kind = "") => el(`span.${kind}`, { style: { "--colour": colour } }, label);
const noPicture = (height) => svg("text", { x: WIDTH / 2, y: height / 2, "text-anchor": "middle" }, "The belt appears here while it runs.");

function outlined({ address, pieces }, height) {
  return [
    svg("image", { href: address, width: WIDTH, height, preserveAspectRatio: "none" }),
    pieces.map((piece) => svg("polygon", {
      points: piece.outline.map(([x, y]) => [x * WIDTH, y * height]).join(" "),
      stroke: piece.reason ? REJECTED_COLOUR : colourOf(piece.lane),
      class: piece.reason ? "rejected" : "",
    })),
  ];
}

/** Each bar stands over the belt that its nozzle covers. */
function bankBars(name, bank, acrossMm, bottom) {
  const [most, scale, base] = [Math.max(...bank.strokes), WIDTH / acrossMm, bottom - 10];
  const width = 0.8 * Math.abs(pitchMm(bank)) * scale;
  const bars = bank.strokes.map((strokes, nozzle) => {
    const x = WIDTH / 2 + (bank.first_nozzle_mm + nozzle * pitchMm(bank)) * scale - width / 2;
    const height = 2 + (BAR_HEIGHT * strokes) / (most || 1);
    return svg("rect", { x, y: base - height, width, height }, svg("title", {}, `Nozzle ${nozzle + 1}: ${count(strokes)}`));
  });
  const y = base - BAR_HEIGHT - 10;
  const side = pitchMm(bank) > 0 ? "left" : "right";
  return svg("g", { fill: colourOf(name), "aria-label": name }, bars,
    svg("text", { x: 0, y, class: "bank" }, name),
    svg("text", { x: WIDTH, y, "text-anchor": "end" }, `up to ${count(most)} strokes · nozzle 1 is on the ${side}`));
}

export function testNozzles() {
  const { banks, gates } = line.status;
  const controls = el(".stack");
  let [gate, nozzle] = [gates[0], 1];
  const fire = (body) => order(at`gates/${gate}/fire`, body);

  function show() {
    const numbers = banks[gate].strokes.map((_, index) => index + 1);
    nozzle = Math.min(nozzle, numbers.length);
    fill(controls,
      el(".row.even",
        select("Bank", gates.map((name) => [name, name]), gate, (to) => show((gate = to))),
        stepper("nozzle", numbers, nozzle, (number) => `No. ${number}`, (to) => show((nozzle = to)))),
      el(".row.even", button("Fire each in turn", () => fire({})), button(`Fire nozzle ${nozzle}`, () => fire({ nozzle }))));
  }

  show();
  return ask("Test the nozzles", [el("p", "Keep hands and eyes clear. Paper laid on the belt shows whether a nozzle blows."), controls], "Close", null);
}
