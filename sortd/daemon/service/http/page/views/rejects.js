// Labels rejected pieces, so that the next teaching knows them.

import { at, get, post } from "../api.js";
import { button, empty, panel, pickable, toggle } from "../controls.js";
import { askName, notify } from "../dialogs.js";
import { choose } from "../chosen.js";
import { el, fill, redraw } from "../dom.js";
import { line } from "../line.js";
import { reason, several, when } from "../words.js";

// The other reasons are for pictures with no whole piece in them, which teach nothing.
const TEACHABLE = ["uncertain", "foreign", "two-toned", "too-small", "too-large"];
const MOST_SHOWN = 48;

export function rejectsView() {
  const [grid, nothing, tabs, labels] = [el(".photos"), el(".stack.empty"), el(".row.wrap"), el(".choices.scroll")];
  const picked = new Set();
  let [recipe, classes] = [line.status.recipe?.name, []];

  async function load(name = recipe) {
    const rejected = (await get(at`rejected?limit=1000`)).filter((piece) => TEACHABLE.includes(piece.reason));
    const recipes = await get(at`recipes`);
    const names = recipes.map((each) => each.name).filter((each) => rejected.some((piece) => piece.recipe === each));
    recipe = names.includes(name) ? name : names[0];
    classes = recipes.find((each) => each.name === recipe)?.classes ?? [];
    picked.clear();
    fill(tabs, names.length > 1 && names.map((each) => toggle(each, each === recipe, () => load(each))));
    fill(nothing, !recipe && empty("No rejected piece is waiting for a label."));
    nothing.hidden = Boolean(recipe);
    fill(grid, rejected.filter((piece) => piece.recipe === recipe).slice(0, MOST_SHOWN).map((piece) => {
      const caption = el("figcaption", el("b.name", reason(piece.reason)), el(".dim.clip", when(piece.time)));
      return pickable(at`kept/${piece.kept}`, piece.kept, picked, showLabels, caption);
    }));
    showLabels();
  }

  async function label(className) {
    if (!className) return;
    try {
      for (const kept of picked) await post(at`recipes/${recipe}/photos/${className}`, { kept });
      notify(`${several(picked.size, "photo")} added to ${className}. Teach again to use ${picked.size > 1 ? "them" : "it"}.`);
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
    panel("Rejected pieces", button("Refresh", load), tabs, el(".stack.scroll", grid, nothing)),
    panel("Label them as", null, el("p.small.dim", "Tap the pieces that you are sure of, then their class."),
      labels, el("a.button.fixed", { href: "#teach" }, "Go to Teach")),
  ];
}
