// Choosing the recipe and pass that run, editing lanes and the error limit, and moving files.

import { at, get, patch, poll, put } from "../api.js";
import { choose, chosenOf } from "../chosen.js";
import { button, download, empty, panel, select, stepper, toggle, upload } from "../controls.js";
import { ask, guardUnsaved, notify } from "../dialogs.js";
import { el, fill, redraw } from "../dom.js";
import { changeRecipe, confirmBinsEmptied, line, refresh } from "../line.js";
import { laneName, limit, sameName } from "../words.js";

const LONG_NAME = 28; // letters: more take three lines beside a lane
const LONG_LANE = 11;
const ERROR_LIMITS = [0.1, 0.2, 0.5, 1, 2, 3, 4, 5, 7.5, 10, 15, 20, 30].map((percent) => percent / 100);

// Edits that are not saved yet, by recipe and pass. They stay while the operator looks elsewhere.
const drafts = new Map();
const isEdited = (draft) => draft.lanes.size > 0 || Object.keys(draft.settings).length > 0;
guardUnsaved(() => [...drafts.values()].some(isEdited));

export function recipesView(signal) {
  const [list, detail] = [el(".choices.scroll"), el("section.panel")];
  const back = button("Go back one version", goBack);
  let recipes = [];
  let chosenPass;

  async function load() {
    recipes = await get(at`recipes`);
    show();
  }

  function open(name, pass) {
    choose(name);
    chosenPass = pass;
    show();
  }

  function show() {
    const [recipe, running] = [chosenOf(recipes), line.status.recipe];
    back.disabled = !line.status.previous;
    showList();
    redraw(detail, [recipe, running, chosenPass, waits(recipe)], () =>
      (recipe ? editor(recipe, running) : empty("There is no recipe yet. Teach one, or upload one.")));
  }

  function showList() {
    const chosen = chosenOf(recipes)?.name;
    const notes = recipes.map((each) => [each.name, noteOn(each)]);
    redraw(list, [notes, chosen], () => notes.map(([name, [note, tone]]) =>
      toggle([el("span.name", name), el(`span.small.fixed.${tone}`, note)], name === chosen, () => open(name), "choice")));
  }

  function editor(recipe, running) {
    const passes = passesOf(recipe);
    const isRunning = running?.name === recipe.name;
    const pass = [chosenPass, isRunning ? running.pass : undefined, ...passes].find((each) => passes.includes(each));
    const isInUse = isRunning && running.pass === pass && !waits(recipe);
    const key = JSON.stringify([recipe.name, pass]);
    if (!drafts.has(key)) drafts.set(key, { recipe: recipe.name, lanes: new Map(), settings: {} });
    const draft = drafts.get(key);
    const [footer, use] = [el(".row"), el(".row")];

    async function save() {
      // Read again, so that what someone has changed in the file meanwhile is kept.
      const lanes = withLanes(laneMap(await get(at`recipes/${recipe.name}`), pass), draft.lanes);
      const edit = { pass, lanes: draft.lanes.size ? lanes : undefined, ...draft.settings };
      const saved = await patch(at`recipes/${recipe.name}`, edit);
      undo();
      if (saved.pending?.name === recipe.name) await confirmBinsEmptied();
      else notify("Saved");
      await refresh().then(load);
    }

    function undo() {
      drafts.delete(key);
      detail.drawn = null;
      open(recipe.name, pass);
    }

    function showButtons() {
      showList();
      const disabled = !isEdited(draft);
      const run = () => changeRecipe(at`recipe/use`, { recipe: recipe.name, pass }).then(load);
      fill(use, button(isInUse ? "In use" : "Use this recipe", run, { kind: "primary", disabled: isInUse || !disabled || !recipe.taught }));
      fill(footer, el("span.label", "Error limit"),
        stepper("error limit", ERROR_LIMITS, draft.settings.max_error ?? recipe.max_error, limit, (to) => showButtons((draft.settings.max_error = to))),
        el(".grow"), button("Undo", undo, { disabled }), button("Save", save, { kind: "primary", disabled }));
    }

    const files = el(".row.wrap", download("Recipe file", at`recipes/${recipe.name}/file`),
      recipe.taught && download("With its model", at`recipes/${recipe.name}/bundle`),
      !recipe.error && download("Photos", at`recipes/${recipe.name}/photos.zip`));
    const tools = [button("Download", () => ask(`Download ${recipe.name}`, files, "Close", null))];
    if (recipe.error) return [el("header", el("h3.clip.grow", recipe.name), tools), el("p.bad.lines", recipe.error)];
    showButtons();
    const passPicker = passes.length > 1 && el(".row", el("span.label", "Pass"),
      select("Pass", passes.map((each) => [each ?? "", each ?? "Main lanes"]), pass ?? "", (to) => open(recipe.name, to || null)));
    return [
      el("header", el(".grow", el("h3.clip", recipe.name), el("p.small.dim", `${recipe.product}s · method ${recipe.method}`)), tools, use),
      passPicker,
      recipe.taught
        ? el(".lanes.scroll",
          el(".row.wide", el("b.grow", "Rejects ", el("span.small.dim", "doubtful, foreign and crowded pieces")),
            laneSelect("Lane for the rejects", draft.settings.rejects ?? recipe.rejects, (lane) => showButtons((draft.settings.rejects = lane)))),
          recipe.classes.map((name) =>
            laneRow(name, withLanes(laneMap(recipe, pass), draft.lanes), (lane) => showButtons(draft.lanes.set(name, lane)))))
        : empty("This recipe has not been taught yet."),
      footer,
    ];
  }

  async function goBack() {
    const { name, pass, version } = line.status.previous;
    const target = [name, pass].filter(Boolean).join(" · ");
    const effect = [
      el("p", `${target} takes over, as it was when it last ran.`),
      el("p", `The files of ${name} are put back to that too, which undoes any edit or teaching since.`),
    ];
    if (await ask(`Go back to ${target}?`, effect, "Go back")) await changeRecipe(at`recipe/back`, { version }).then(load);
  }

  async function take([file]) {
    const isText = /\.ya?ml$/i.test(file.name);
    const name = file.name.replace(/(\.recipe)?\.[^.]+$/i, "");
    const exists = recipes.some((each) => sameName(each.name, name));
    if (exists && !(await ask(`Replace ${name}?`, el("p", "The line keeps a copy of the old one."), "Replace"))) return;
    choose((await put(isText ? at`recipes/${name}/file` : at`recipes/${name}/bundle`, file)).name);
    await load();
  }

  poll(2000, signal, load);
  return [panel("Recipes", null, list, el(".choices.fixed", upload("Upload a recipe", "", take), back)), detail];
}

/** Whether what its file says is yet to take over. */
function waits(recipe) {
  const { pending, loading } = line.status;
  return Boolean(recipe) && [pending?.name, loading?.name].includes(recipe.name);
}

function noteOn(recipe) {
  if (recipe.error) return ["broken", "bad"];
  if ([...drafts.values()].some((draft) => draft.recipe === recipe.name && isEdited(draft))) return ["not saved", "warn"];
  if (waits(recipe)) return ["waits", "warn"];
  if (recipe.name === line.status.recipe?.name) return ["in use", "good"];
  return [recipe.taught ? "" : "not taught", "dim"];
}

/** null stands for the recipe's own `lanes`. */
function passesOf({ lanes = {}, passes = {} }) {
  const names = Object.keys(passes);
  return Object.keys(lanes).length || !names.length ? [null, ...names] : names;
}

const laneMap = (recipe, pass) => (pass === null ? recipe.lanes : recipe.passes[pass]);
const keyFor = (lanes, name) => Object.keys(lanes).find((key) => sameName(key, name));

function withLanes(lanes, changes) {
  return { ...lanes, ...Object.fromEntries([...changes].map(([name, lane]) => [keyFor(lanes, name) ?? name, lane])) };
}

function laneRow(name, lanes, change) {
  const route = lanes[keyFor(lanes, name) ?? keyFor(lanes, "others")];
  const bands = Array.isArray(route) && route.map((band) => `${band.up_to ? `up to ${band.up_to}` : "larger"}: ${laneName(band.lane)}`);
  const isLong = name.length > LONG_NAME || line.status.gates.some((gate) => gate.length > LONG_LANE);
  return el(isLong ? ".row.wide" : ".row", el("b.name.grow", name),
    bands ? el("span.small.dim", bands.join("; ")) : laneSelect(`Lane for ${name}`, route, change));
}

function laneSelect(label, chosen, change) {
  const options = [...line.status.gates, "default"].map((lane) => [lane, laneName(lane)]);
  if (options.some(([lane]) => lane === chosen)) return select(label, options, chosen, change);
  const picker = select(label, [["", chosen ? `No ${chosen}` : "None"], ...options], "", change);
  picker.options[0].disabled = true;
  picker.classList.add("bad");
  return picker;
}
