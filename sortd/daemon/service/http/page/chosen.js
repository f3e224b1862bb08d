// The recipe being worked on, which need not be the one that runs. It follows from view to view.

import { at, post } from "./api.js";
import { button, select } from "./controls.js";
import { ask, nameField } from "./dialogs.js";
import { el } from "./dom.js";
import { line } from "./line.js";

const PRODUCTS = { slab: "Slabs: boards and tiles", nugget: "Nuggets: small loose pieces" };

export const choose = (name) => sessionStorage.setItem("recipe", name);

export function chosenOf(recipes) {
  const named = (name) => recipes.find((recipe) => recipe.name === name);
  return named(sessionStorage.getItem("recipe")) ?? named(line.status.recipe?.name) ?? recipes[0];
}

export function recipePicker(recipes, changed) {
  const change = (name) => {
    choose(name);
    return changed();
  };
  const options = recipes.map(({ name }) => [name, name]);
  const picker = select("Recipe", options, chosenOf(recipes)?.name, change);
  picker.hidden = !recipes.length;
  return [picker, button("New recipe", () => create(change))];
}

async function create(created) {
  const product = select("Product", Object.entries(PRODUCTS), line.status.recipe?.product, () => {});
  product.name = "product";
  const fields = [nameField("Recipe name"), el("label.field", el("span.label", "Product"), product)];
  const form = await ask("New recipe", fields, "Create");
  if (form) await created((await post(at`recipes`, { ...form, name: form.name.trim() })).name);
}
