// Proposes tones, and a reference slab for each, from a batch that nobody has labelled.

import { at, get, post } from "../api.js";
import { choose, chosenOf, recipePicker } from "../chosen.js";
import { button, empty, thumbnail, toggle } from "../controls.js";
import { ask, nameField } from "../dialogs.js";
import { el, fill } from "../dom.js";
import { feedingControls } from "../feeding.js";
import { several } from "../words.js";

const ALTERNATIVES = 3;
const DISTINCT_SEPARATION = 0.65;
const INTRODUCTION = "Choose or make a recipe for slabs, then feed 30 or more from all through the batch.";

export function proposalTab(signal) {
  const [picker, result] = [el(".row"), el("section.panel.grow", empty(INTRODUCTION))];
  let [recipe, gathering] = [null, null];

  const target = () => recipe && { recipe: recipe.name, class: null, product: "slab", usual: 30 };
  const feeding = feedingControls(signal, target, (latest) => propose(null, (gathering = latest)));

  async function load() {
    const recipes = (await get(at`recipes`)).filter((each) => each.product === "slab");
    recipe = chosenOf(recipes);
    fill(picker, recipePicker(recipes, load));
    feeding.show();
    await propose();
  }

  async function propose(count) {
    const isReady = gathering?.class === null && gathering.recipe === recipe?.name && !gathering.active;
    if (!isReady) return fill(result, empty(gathering?.active ? "Looking at the slabs…" : INTRODUCTION));
    try {
      show(await get(count ? at`gathering/tones?count=${count}` : at`gathering/tones`));
    } catch (error) {
      fill(result, empty(`${error.message}. ${error.remedy}`));
    }
  }

  function show(proposal) {
    const { tones, strays, separation } = proposal;
    const makeReference = (tone, slab) => {
      tone.slabs = [slab, ...tone.slabs.filter((other) => other !== slab)];
      show(proposal);
    };
    const remark = [
      separation > DISTINCT_SEPARATION ? "The tones are distinct." : "The tones run into each other.",
      strays.length > 0 && ` ${several(strays.length, "slab")} fitted none.`,
    ];
    fill(result,
      el(".proposal.scroll", tones.map((tone) => toneCard(tone, makeReference))),
      el(".row",
        [2, 3, 4].map((count) => toggle(`${count} tones`, count === tones.length, () => propose(count))),
        el("p.grow.small.dim", remark),
        button("Take these references", () => adopt(tones), { kind: "primary" })));
  }

  async function adopt(tones) {
    const known = Object.keys(await get(at`recipes/${recipe.name}/photos`));
    const names = await ask(`Name the tones of ${recipe.name}`, [
      known.length > 0 && el("p.warn", `These are added to the photos that it has, of ${known.join(", ")}.`),
      el(".row.even", tones.map((tone, index) => nameField(`Tone ${index + 1}`, tone.name, index))),
    ], "Teach");
    if (!names) return;
    const references = tones.map((tone, index) => ({ name: names[index].trim(), kept: tone.slabs[0] }));
    await post(at`gathering/tones`, { recipe: recipe.name, tones: references });
    await post(at`recipes/${recipe.name}/teach`);
    choose(recipe.name);
    location.hash = "teach";
  }

  load();
  return [el("section.panel.fixed", el(".columns", picker, feeding.node)), result];
}

function toneCard(tone, makeReference) {
  const [reference, ...others] = tone.slabs;
  // Spread from the typical to the least so, to show the tone's whole range.
  const places = Array.from({ length: ALTERNATIVES }, (_, n) => Math.round((n * (others.length - 1)) / (ALTERNATIVES - 1)));
  const alternatives = others.filter((_, place) => places.includes(place));
  return el("article.stack",
    el(".row", el("h3.grow", tone.name), el("span.dim", several(tone.slabs.length, "slab"))),
    el("figure.tile", thumbnail(at`kept/${reference}`, `Reference for ${tone.name}`),
      el("figcaption.dim", `Reference · spread ΔE ${tone.spread_delta_e.toFixed(1)}`)),
    el(".alternatives", alternatives.map((slab) =>
      button(thumbnail(at`kept/${slab}`, "Make this the reference"), () => makeReference(tone, slab), { kind: "tile" }))));
}
