import { drawLine } from "./belt.js";

const POLL_MS = 150;
const RATE_OVER_S = 8;
const RING_ROWS = 4;
const SCORED = ["fed", "right_bin", "wrong_bin", "default_lane", "misrouted", "missed", "false_records"];
const $ = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

let state = null;
let heardMs = 0;

async function send(path, body = {}, method = "POST") {
  const headers = { "content-type": "application/json" };
  const reply = await fetch(`api/${path}`, { method, headers, body: JSON.stringify(body) });
  $("problem").textContent = reply.ok ? "" : (await reply.json()).error;
}

function list(node, entries) {
  node.replaceChildren(...entries.flatMap(([name, value]) =>
    [make("dt", { textContent: name }), make("dd", { textContent: value })]));
}

function binContents(lane) {
  const held = Object.entries(state.bins[lane] ?? {}).sort((a, b) => b[1] - a[1]);
  const classes = make("dd", { textContent: held.length ? "" : "empty" });
  classes.append(...held.map(([name, pieces]) => make("span", { textContent: `${pieces} ${name}` })));
  return [make("dt", { textContent: lane }), classes];
}

function register(value) {
  // Always as many rows, or what follows would jump about.
  if (Array.isArray(value)) return Array.from({ length: RING_ROWS }, (_, row) => register(value[row] ?? "–")).join("\n");
  if (value?.constructor === Object) return Object.values(value).join(" ");
  return String(value);
}

function offer(select, names, everything, chosen) {
  const key = JSON.stringify(names);
  if (select.offered !== key) {
    select.offered = key;
    select.replaceChildren(...everything.map((label) => new Option(label, "")),
      ...names.map((name) => new Option(name, name)));
  }
  if (document.activeElement !== select) select.value = chosen ?? "";
}

function slide(input, position, label) {
  if (input.matches(":active")) return;
  input.value = position;
  input.previousElementSibling.value = label;
}

const speedLabel = (speed) => `${Math.round(speed)} mm/s`;
const rateLabel = (rate) => `${Number(rate.toPrecision(3))} a second`;

function showControls({ belt, feeder, supply }) {
  // The range goes past the line's limit, so that overspeed can be rehearsed.
  $("speed").max = 1.25 * belt.max_speed_mm_per_s;
  slide($("speed"), belt.set_speed_mm_per_s, speedLabel(belt.set_speed_mm_per_s));
  slide($("rate"), Math.log10(feeder.rate_per_s), rateLabel(feeder.rate_per_s));
  offer($("family"), Object.keys(supply), ["all"], feeder.family);
  const classes = supply[feeder.family] ?? [...new Set(Object.values(supply).flat())];
  offer($("class"), classes, ["mixed"], feeder.classes.length === 1 ? feeder.classes[0] : null);
  const hopper = feeder.remaining === null ? "Endless supply" : `${feeder.remaining} in the hopper`;
  const feeding = feeder.running ? `Feeding ${rateLabel(trueRate())}.` : "sortd has the feeder off.";
  $("hopper").textContent = `${feeding} ${hopper}.`;
}

const counted = []; // the pieces fed so far, at each recent look

/** A belt holds only so many, whatever is asked for. */
function trueRate() {
  const [first, last] = [counted[0], counted.at(-1)];
  return last.timeS > first.timeS ? (last.fed - first.fed) / (last.timeS - first.timeS) : 0;
}

function count({ time_s: timeS, feeder: { fed, running } }) {
  if (!running || timeS < counted.at(-1)?.timeS) counted.length = 0;
  counted.push({ timeS, fed });
  while (timeS - counted[0].timeS > RATE_OVER_S) counted.shift();
}

const faultButtons = new Map();

function showFaults(faults) {
  if (!faultButtons.size) {
    for (const group of new Set(faults.map((fault) => fault.group))) {
      const buttons = make("div", { className: "buttons" });
      $("faults").append(make("h2", { textContent: `Faults: ${group}` }), buttons);
      for (const { name, description } of faults.filter((fault) => fault.group === group)) {
        const button = make("button", { textContent: name, title: description });
        button.onclick = () => send(`faults/${name}`, { held: $("hold").checked }, button.ariaPressed === "true" ? "DELETE" : "POST");
        faultButtons.set(name, buttons.appendChild(button));
      }
    }
  }
  for (const { name, active, available } of faults) {
    Object.assign(faultButtons.get(name), { ariaPressed: String(active), disabled: !available });
  }
}

function show() {
  $("about").textContent = `${state.machine}, ${state.product}s, ${state.link}`;
  Object.assign($("operator"), { hidden: !state.sortd_url, href: state.sortd_url });
  list($("score"), SCORED.map((key) => [key === "fed" ? "scored" : key.replace("_", " "), state.score[key] ?? "–"]));
  $("bins").replaceChildren(...[...state.gates.map(({ name }) => name), "default"].flatMap(binContents));
  for (const side of ["written", "read"]) {
    list($(side), Object.entries(state.registers[side]).map(([name, value]) => [name, register(value)]));
  }
  document.body.classList.toggle("wide", state.belt.fork_blocked === null);
  count(state);
  showControls(state);
  showFaults(state.faults);
}

async function poll() {
  setTimeout(poll, POLL_MS);
  if (document.hidden || poll.waiting) return;
  poll.waiting = true;
  const heard = await fetch("api/state").then((reply) => reply.json()).catch(() => null);
  poll.waiting = false;
  if (document.body.classList.contains("offline") !== !heard) {
    document.body.classList.toggle("offline");
    $("problem").textContent = heard ? "" : "The simulator does not answer.";
  }
  if (!heard) return;
  [state, heardMs] = [heard, performance.now()];
  show();
}

function animate() {
  if (state) drawLine($("belt"), state, (performance.now() - heardMs) / 1000);
  requestAnimationFrame(animate);
}

const speed = () => $("speed").valueAsNumber;
const rate = () => Number((10 ** $("rate").valueAsNumber).toPrecision(2));
$("speed").oninput = () => ($("speed").previousElementSibling.value = speedLabel(speed()));
$("rate").oninput = () => ($("rate").previousElementSibling.value = rateLabel(rate()));
$("speed").onchange = () => send("belt", { speed_mm_per_s: speed() });
$("rate").onchange = () => send("feeder", { rate_per_s: rate() });
$("family").onchange = () => send("feeder", { family: $("family").value || null, classes: [] });
$("class").onchange = () => send("feeder", { classes: [$("class").value].filter(Boolean) });
$("clear").onclick = () => send("belt/clear");
$("empty").onclick = () => send("bins/empty");
for (const button of document.querySelectorAll("[data-pieces]")) {
  button.onclick = () => send("feeder", { pieces: JSON.parse(button.dataset.pieces) });
}

poll();
animate();
