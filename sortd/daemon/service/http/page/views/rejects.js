// Labels rejected pieces, so that the next teaching knows them.

import { at, get, post } from "../api.js";
import { button, empty, panel, pickable, toggle } from "../controls.js";
import { askName, notify } from "../dialogs.js";
import { choose } from "../chosen.js";
import { el, fill, redraw } from "../dom.js";
import { line } from "../line.js";
import { pager } from "../pager.js";
import { reason, several, when } from "../words.js";

const PIECES_A_PAGE = 48;

export function rejectsView() {
  const [grid, nothing, tabs, labels] = [el(".photos"), el(".stack.empty"), el(".row.wrap"), el(".choices.scroll")];
  const picked = new Set();
  const pages = pager("second", () => load());
  let [recipe, classes] = [line.status.recipe?.name, []];

  async function find(place, name) {
    const [rejected, recipes] = await Promise.all([get(at`rejected?limit=10000&teachable=1` + place), get(at`recipes`)]);
    const names = recipes.map((each) => each.name).filter((each) => rejected.some((piece) => piece.recipe === each));
    recipe = names.includes(name) ? name : names[0];
    classes = recipes.find((each) => each.name === recipe)?.classes ?? [];
    fill(tabs, names.length > 1 && names.map((each) => toggle(each, each === recipe, () => load(each))));
    return rejected.filter((piece) => piece.recipe === recipe);
  }

  async function load(name = recipe) {
    const listed = await pages.rows(PIECES_A_PAGE, (place) => find(place, name), (piece) => `&before=${piece.time}`);
    if (!listed) return;
    // Pieces that were tapped meanwhile stay picked, for the next class.
    for (const kept of picked) if (!listed.some((piece) => piece.kept === kept)) picked.delete(kept);
    fill(nothing, !recipe && empty("No rejected piece is waiting for a label."));
    nothing.hidden = Boolean(recipe);
    fill(grid, listed.map((piece) => {
      const caption = el("figcaption", el("b.name", reason(piece.reason)), el(".dim.clip", when(piece.time)));
      return pickable(at`kept/${piece.kept}`, piece.kept, picked, showLabels, caption);
    }));
    showLabels();
  }

  async function label(className) {
    if (!className || !picked.size) return;
    const [labelled, into] = [[...picked], recipe];
    picked.clear();
    for (const tile of grid.querySelectorAll("[aria-pressed=true]")) Object.assign(tile, { disabled: true, ariaPressed: "false" });
    showLabels();
    try {
      for (const kept of labelled) await post(at`recipes/${into}/photos/${className}`, { kept });
      notify(`${several(labelled.length, "photo")} added to ${className}. Teach again to use ${labelled.length > 1 ? "them" : "it"}.`);
      choose(recipe);
    } finally {
      await load();
    }
  }

  function showLabels() {
    const disabled = !picked.size;
    const other = async () => label(await askName("Add a class", "Class name", "Add"));
    redraw(labels, [recipe, classes, disabled], () => recipe && [
      classes.map((name) => button(el("span.name", name), () => label(name), { kind: "choice", disabled })),
      button("A new class", other, { disabled }),
    ]);
  }

  load();
  return [
    panel("Rejected pieces", [pages.field, button("Refresh", load)], tabs, el(".stack.scroll", grid, nothing), pages.steps),
    panel("Label them as", null, el("p.small.dim", "Tap the pieces that you are sure of, then their class."),
      labels, el("a.button.fixed", { href: "#teach" }, "Go to Teach")),
  ];
}
