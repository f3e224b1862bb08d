// Draws the line from above, to scale along the belt.

const INK = "#1d242c";
const DIM = "#5b6672";
const LIVE = "#e0761b";
const LONGEST_GUESS_S = 0.25;

/** `ageS` is how old the state is: the belt is moved on by that much, so that it runs smoothly. */
export function drawLine(canvas, state, ageS) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textAlign = "center";

  const { belt } = state;
  const isWide = belt.fork_blocked === null;
  const unit = height / (isWide ? 21 : 14);
  const [left, right] = [unit, width - 7 * unit];
  const scale = (right - left) / (belt.end_mm - belt.feeder_mm);
  const x = (mm) => left + (mm - belt.feeder_mm) * scale;
  const top = 4 * unit;
  const bottom = height - 6 * unit;
  const across = Math.min(scale, (bottom - top) / belt.view_across_mm);
  const y = (mm) => (top + bottom) / 2 + mm * across;
  const scene = { pen, unit, x, y, scale, across, left, right, top, bottom, isWide };
  const movedMm = belt.speed_mm_per_s * Math.min(ageS, LONGEST_GUESS_S);

  drawBelt(scene, belt.travel_mm + movedMm);
  if (!isWide) drawSensor(scene, "fork", 0, belt.fork_blocked ? LIVE : "#c62f26");
  drawSensor(scene, "camera", belt.camera_mm, "#2369ad", 1);
  if (belt.exit_fork_mm !== null) drawSensor(scene, "exit fork", belt.exit_fork_mm, "#c62f26", 1);
  const spacing = Math.min(...state.gates.slice(1).map((gate, index) =>
    Math.abs(gate.distance_mm - state.gates[index].distance_mm) * scale), 6 * unit);
  for (const gate of state.gates) {
    drawGate(scene, gate);
    drawBin(scene, gate.name, state.bins[gate.name], x(gate.distance_mm), scene.bottom + unit, spacing - 4);
  }
  drawBin(scene, "default", state.bins.default, right + 3.5 * unit, top, 5 * unit);
  for (const piece of state.pieces) drawPiece(scene, piece, movedMm, state.product);
  write(scene, `Distances are in mm from the ${isWide ? "feeder" : "fork"}.`, left + 7 * unit, height - 0.25 * unit, DIM, 0.75);
  write(scene, "feeder", left + 1.5 * unit, scene.bottom + 1.4 * unit, state.feeder.running ? INK : DIM);
}

function write({ pen, unit }, text, x, y, colour, size = 0.85, room = undefined) {
  pen.font = `${size > 1 ? 600 : 400} ${size * unit}px system-ui, sans-serif`;
  pen.fillStyle = colour;
  pen.fillText(text, x, y, room);
}

function drawBelt({ pen, unit, scale, left, right, top, bottom }, travelMm) {
  pen.fillStyle = "#e4e6e4";
  pen.fillRect(left, top, right - left, bottom - top);
  pen.fillStyle = "#d2d5d2";
  const pitch = 4 * unit;
  const first = (((travelMm * scale) % pitch) + pitch) % pitch;
  for (let seam = left + first; seam < right; seam += pitch) pen.fillRect(seam, top, 1, bottom - top);
  pen.fillStyle = "#89939e";
  for (const rail of [top - 3, bottom]) pen.fillRect(left, rail, right - left, 3);
}

function drawSensor(scene, name, mm, colour, raised = 0) {
  const { pen, unit, x, top, bottom } = scene;
  const head = top - (0.9 + 1.2 * raised) * unit;
  pen.fillStyle = colour;
  pen.fillRect(x(mm) - 0.75, head, 1.5, bottom - head);
  pen.fillRect(x(mm) - 0.4 * unit, head, 0.8 * unit, 0.6 * unit);
  write(scene, name, x(mm), head - 0.4 * unit, INK);
}

const firingsDrawn = new Map();

function drawGate(scene, gate) {
  const { pen, unit, x, scale, top, bottom } = scene;
  // A stroke of 2 ms would fall between two looks, so a gate also shows that it has just fired.
  const last = firingsDrawn.get(gate.name) ?? { firings: gate.firings, at: -Infinity };
  if (last.firings !== gate.firings) Object.assign(last, { firings: gate.firings, at: performance.now() });
  firingsDrawn.set(gate.name, last);
  const live = !scene.isWide && (gate.open || performance.now() - last.at < 70);
  const width = Math.max(gate.width_mm * scale, 0.5 * unit);
  const left = x(gate.distance_mm) - width / 2;
  pen.fillStyle = live ? LIVE : DIM;
  pen.fillRect(left, top - 1.1 * unit, width, 0.9 * unit);
  pen.fillStyle = live ? `${LIVE}88` : `${DIM}1c`;
  pen.fillRect(left, top, width, bottom - top + unit);
  if (scene.isWide) drawNozzles(scene, gate, left, width);
  write(scene, Math.round(gate.distance_mm), x(gate.distance_mm), top - 1.5 * unit, DIM, 0.75);
}

function drawNozzles({ pen, y, across }, bank, left, width) {
  const pitchMm = (bank.last_nozzle_mm - bank.first_nozzle_mm) / (bank.nozzles - 1);
  const pitch = Math.abs(pitchMm) * across;
  for (let nozzle = 0; nozzle < bank.nozzles; nozzle += 1) {
    const isOpen = bank.open_nozzles.includes(nozzle);
    const reach = isOpen ? width : 0;
    pen.fillStyle = isOpen ? LIVE : `${DIM}88`;
    pen.fillRect(left - reach, y(bank.first_nozzle_mm + nozzle * pitchMm) - 0.35 * pitch, width + 2 * reach, 0.7 * pitch);
  }
}

function drawBin(scene, name, contents = {}, centre, top, width) {
  const { pen, unit } = scene;
  pen.fillStyle = "#f3f5f7";
  pen.strokeStyle = "#b7c0c9";
  pen.beginPath();
  pen.roundRect(centre - width / 2, top, width, 4 * unit, 5);
  pen.fill();
  pen.stroke();
  const pieces = Object.values(contents).reduce((sum, count) => sum + count, 0);
  write(scene, pieces, centre, top + 2 * unit, INK, 1.35, width - 6);
  const letters = Math.floor(width / (0.45 * unit));
  const label = name.length > letters ? `…${name.slice(1 - letters)}` : name;
  write(scene, label, centre, top + 3.3 * unit, DIM, 0.85, width - 6);
}

function drawPiece({ pen, x, y, scale, across, right, isWide }, piece, movedMm, product) {
  const centre = x(piece.centre_mm + movedMm);
  if (centre > right) return;
  // A wide belt is drawn narrower than it is, and its pieces would look flat.
  const length = piece.length_mm * (isWide ? across : scale);
  const breadth = piece.width_mm * across;
  const middle = y(piece.across_mm);
  pen.fillStyle = piece.colour;
  pen.strokeStyle = "#0006";
  pen.beginPath();
  const corner = product === "slab" ? 1 : { x: length / 2, y: breadth / 2 };
  pen.roundRect(centre - length / 2, middle - breadth / 2, length, breadth, [corner]);
  pen.fill();
  pen.stroke();
}
