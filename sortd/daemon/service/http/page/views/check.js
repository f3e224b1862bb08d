// Checks a sample of the recipe in use, after its pictures have changed.

import { at, get, post } from "../api.js";
import { choose } from "../chosen.js";
import { button, empty, panel, pickable } from "../controls.js";
import { ask } from "../dialogs.js";
import { el, fill, redraw, redrawList } from "../dom.js";
import { feedingControls } from "../feeding.js";
import { line, refresh, stop } from "../line.js";
import { brief, laneName, limit, percent, several } from "../words.js";

export function checkView(signal) {
  const { recipe } = line.status;
  if (!recipe) return empty("No recipe is in use.");
  const [grid, advice, verdict] = [el(".photos"), el("p.small.dim.grow"), el(".stack.fixed")];
  const nothing = empty("The pieces appear here once they have been fed.");
  const wrong = new Set();
  let [sample, isFeeding] = [{ pieces: [], rejected: 0, fewest: 1 }, false];

  const target = () => ({ recipe: recipe.name, class: null, check: true, product: recipe.product, usual: 150 });
  const feeding = feedingControls(signal, target, (gathering) => load((isFeeding = Boolean(gathering?.active))));

  async function load() {
    sample = await get(at`recipe/sample`);
    for (const kept of wrong) if (!sample.pieces.some((piece) => piece.kept === kept)) wrong.delete(kept);
    // Side by side with its like, a wrong piece stands out.
    const pieces = sample.pieces.toSorted((one, other) => one.lane.localeCompare(other.lane) || one.class.localeCompare(other.class));
    redrawList(grid, isFeeding ? [] : pieces, (piece) => piece.kept, (piece) =>
      pickable(at`kept/${piece.kept}`, piece.kept, wrong, show, el("figcaption", el("b.name", brief(piece.class)), el(".dim.clip", laneName(piece.lane)))));
    show();
  }

  async function judge() {
    const { passed, error_bound } = await post(at`recipe/sample`, { looked_at: sample.pieces.length, wrong: [...wrong] });
    await Promise.all([load(), refresh()]);
    const found = el("p", `It shows an error of at most ${percent(error_bound)}, and the limit is ${limit(recipe.max_error)}. `,
      passed ? "The line may sort these pictures." : "Teach again from new pictures, or put the lamp and the camera right.");
    await ask(passed ? "The sample passed" : "The sample did not pass", found, "Close", null);
    choose(recipe.name);
    location.hash = passed ? "line" : "teach";
  }

  function show() {
    const { pieces, rejected, fewest } = sample;
    advice.textContent = pieces.length < fewest
      ? `Feed the usual mix. No gate fires. It takes at least ${several(fewest, "piece")} that would be sorted, and there are ${pieces.length}.`
      : `${pieces.length} would be sorted, and ${rejected} rejected. Look at every one, and tap those that belong in another lane.`;
    redraw(verdict, [wrong.size, pieces.length < fewest || isFeeding], ([, disabled]) =>
      button(wrong.size ? `${wrong.size} wrong, the rest right` : "All are right", judge, { kind: "primary", disabled }));
    nothing.hidden = grid.childElementCount > 0;
    feeding.show();
  }

  load();
  return [panel(`A sample of ${recipe.name}`, null, el(".stack.scroll", grid, nothing), feeding.node), panel("Check it", null, advice, verdict)];
}

/** The line may only be held, and a sample is fed from a stop. */
export async function goToCheck() {
  await stop();
  location.hash = "check";
}
