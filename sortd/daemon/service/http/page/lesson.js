// Teaches a recipe, says how well it will sort, and puts it to work.

import { at } from "./api.js";
import { button, empty, figure, panel } from "./controls.js";
import { el, redraw } from "./dom.js";
import { changeRecipe, line, onStatus, order, start } from "./line.js";
import { capital, laneName, limit, percent, plain } from "./words.js";

const STANDINGS = {
  "proven": ["proven", "good"],
  "unproven": ["not proven", "warn"],
  "out-of-reach": ["out of reach", "bad"],
};

/** `chosen()` gives the recipe, and `classCount()` how many of its classes have photos. */
export function lessonPanel(signal, chosen, classCount) {
  const [result, buttons] = [el(".stack.scroll"), el(".row.even")];

  function show() {
    const { teaching, mode } = line.status;
    const name = chosen()?.name;
    const job = teaching?.recipe === name ? teaching : null;
    const canTeach = classCount() > 0 && teaching?.state !== "running" && mode !== "teach";
    const isUsable = job ? job.state === "done" && !job.outdated && job.outlook.standing !== "out-of-reach" : chosen()?.taught;
    const canSort = Boolean(isUsable) && mode !== "teach";
    redraw(result, [job, chosen()?.taught], () => describe(job, chosen()?.taught));
    redraw(buttons, [name, canTeach, canSort], () => [
      button("Teach", () => order(at`recipes/${name}/teach`), { kind: canSort ? "" : "primary", disabled: !canTeach }),
      button("Sort", () => sortWith(name), { kind: "start", disabled: !canSort }),
    ]);
  }

  onStatus(signal, show);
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
  const { outlook } = job;
  const [standing, tone] = STANDINGS[outlook.standing];
  return [
    outlook.tested
      ? el(".figures", figure("Sorted", percent(outlook.accepted, 0), "expected"), figure("Wrong", percent(outlook.accepted_error ?? NaN), "of those"))
      : el("p", "Taught from one piece a class, so the error cannot be measured."),
    el(`b.${tone}`, `The ${limit(outlook.max_error)} error limit is ${standing}.`),
    outlook.lanes.map((lane) => el("div",
      el(".row", el("b.grow.clip", laneName(lane.lane)), lane.purity !== null && el("span.dim", `${percent(lane.purity)} pure`)),
      el(".small.dim.clip", lane.classes.join(", ")))),
    outlook.by_class?.some((each) => each.caught !== null) && [el("h2", "Of each class, in its own lane"),
      outlook.by_class.map((each) => el(".row", el("span.name.grow", each.name), el("span.dim", percent(each.caught ?? NaN, 0))))],
    [...outlook.advice, ...outlook.notes].map((text) => el("p.small.dim.lines", capital(plain(text)))),
  ];
}
