// Teaches a recipe, says how well it will sort, and puts it to work.

import { at, get, patch, poll, put } from "./api.js";
import { button, empty, figure, panel, upload } from "./controls.js";
import { el, redraw } from "./dom.js";
import { changeRecipe, line, onStatus, order, start } from "./line.js";
import { capital, count, laneName, limit, percent, plain } from "./words.js";

const MIX_EVERY_MS = 10_000;
const STANDINGS = {
  "proven": ["proven", "good"],
  "unproven": ["not proven", "warn"],
  "out-of-reach": ["out of reach", "bad"],
};

/** `chosen()` gives the recipe, and `classCount()` how many of its classes have photos. */
export function lessonPanel(signal, chosen, classCount) {
  const [result, buttons] = [el(".stack.scroll"), el(".row.even")];
  let live = null; // the forecast of the recipe in use, for the mix that it is being fed

  async function measure() {
    live = await get(at`recipe/forecast`);
    show();
  }

  async function useMix() {
    await patch(at`recipes/${live.recipe}`, { mix: live.mix });
    await measure();
  }

  async function sayGroups(sheet) {
    await put(at`recipes/${chosen().name}/groups.csv`, sheet);
    await order(at`recipes/${chosen().name}/teach`);
  }

  function show() {
    const { teaching, mode } = line.status;
    const name = chosen()?.name;
    const job = teaching?.recipe === name ? teaching : null;
    const canTeach = classCount() > 0 && teaching?.state !== "running" && mode !== "teach";
    const isUsable = job ? job.state === "done" && !job.outdated && job.outlook.standing !== "out-of-reach" : chosen()?.taught;
    const canSort = Boolean(isUsable) && mode !== "teach";
    if (job?.state === "running" && live?.recipe === name) live = null;
    const measured = live?.recipe === name && (!job || (job.state === "done" && !job.outdated)) ? live : null;
    redraw(result, [job, chosen()?.taught, measured], () => [
      measured
        ? [el("p.small.dim", `For the mix of the last ${count(measured.pieces)} pieces.`), figures(measured.outlook), button("Set the limit for this mix", useMix)]
        : describe(job, chosen()?.taught),
      job?.outlook?.repeats_guessed && !job.outdated && [
        upload("Upload groups.csv", ".csv", ([sheet]) => sayGroups(sheet)),
        button("Every photo is of another piece", () => sayGroups(new Blob(["photo,group\r\n"]))),
      ],
    ]);
    redraw(buttons, [name, canTeach, canSort], () => [
      button("Teach", () => order(at`recipes/${name}/teach`), { kind: canSort ? "" : "primary", disabled: !canTeach }),
      button("Sort", () => sortWith(name), { kind: "start", disabled: !canSort }),
    ]);
  }

  onStatus(signal, show);
  poll(MIX_EVERY_MS, signal, measure);
  return { node: panel("How it will sort", null, result, buttons), show };
}

async function sortWith(recipe) {
  const running = line.status.recipe;
  const pass = running?.name === recipe ? running.pass : null;
  if (!(await changeRecipe(at`recipe/use`, { recipe, pass }))) return;
  await start("sort");
  location.hash = "line";
}

function describe(job, isTaught) {
  if (!job) return empty(isTaught ? "It has been taught. Press Teach to see its figures again." : "When every class has its photos, press Teach.");
  if (job.state === "running") return el(".stack.empty", el("progress"), "Teaching. The line can sort meanwhile.");
  if (job.state === "failed") return [el("b.bad", "Teaching failed"), el("p.small.lines", job.error)];
  if (job.outdated) return empty("The photos have changed. Press Teach again.");
  return figures(job.outlook);
}

function figures(outlook) {
  const [standing, tone] = STANDINGS[outlook.standing];
  return [
    outlook.tested
      ? el(".figures", figure("Sorted", percent(outlook.accepted, 0), "expected"), figure("Wrong", percent(outlook.accepted_error ?? NaN), "of those"))
      : el("p", "No photo could be held out as a test, so the error cannot be measured."),
    el(`b.${tone}`, `The ${limit(outlook.max_error)} error limit is ${standing}.`),
    outlook.lanes.toSorted((one, other) => place(one) - place(other)).map((lane) => el("div",
      el(".row.wrap.purity", el("b.name", laneName(lane.lane)), lane.purity !== null && el("span.dim", `${percent(lane.purity)} pure`)),
      el(".small.dim.name", lane.classes.join(", ")))),
    outlook.by_class?.some((each) => each.caught !== null) && [el("h2", "Of each class, in its own lane"),
      outlook.by_class.map((each) => el("div",
        el(".row", el("span.name.grow", each.name), el("span.dim", percent(each.caught ?? NaN, 0))), el(".small.dim", theRest(each))))],
    [...outlook.advice, ...(outlook.notes ?? [])].map((text) => el("p.small.dim.lines", capital(plain(text)))),
  ];
}

/** Along the belt. */
const place = ({ lane }) => [...line.status.gates, "default"].indexOf(lane ?? "default");

function theRest({ rejected, astray }) {
  const shares = [["rejected", rejected], ...Object.entries(astray ?? {}).map(([lane, share]) => [`to ${laneName(lane)}`, share])];
  return shares.filter(([, share]) => share).map(([where, share]) => `${percent(share)} ${where}`).join(", ");
}
