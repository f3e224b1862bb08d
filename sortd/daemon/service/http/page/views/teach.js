// Teach on the belt: choose a class, feed some pieces, drop the bad ones, teach, and go.

import { at, get, put, remove } from "../api.js";
import { chosenOf, recipePicker } from "../chosen.js";
import { button, panel, pickable, toggle, upload } from "../controls.js";
import { ask, askName, notify } from "../dialogs.js";
import { el, fill, redraw, redrawList } from "../dom.js";
import { feedingControls } from "../feeding.js";
import { lessonPanel } from "../lesson.js";
import { sameName, several } from "../words.js";

const PHOTOS_A_PAGE = 48;

export function teachView(signal) {
  const [picker, classList, tools] = [el(".choices.fixed"), el(".choices.scroll"), el(".row")];
  const [heading, grid, hint, more] = [el("h3.clip.grow"), el(".photos"), el(".empty"), el(".row.even")];
  const picked = new Set();
  let [recipe, photos, className, shown] = [null, {}, null, PHOTOS_A_PAGE];

  const address = (file) => at`recipes/${recipe.name}/photos/${className}/${file}`;
  const target = () => className && {
    recipe: recipe.name, class: className, product: recipe.product, usual: recipe.product === "slab" ? 1 : 60,
  };
  const feeding = feedingControls(signal, target, load);
  const lesson = lessonPanel(signal, () => recipe, () => Object.keys(photos).length);
  const addButton = button("Add a class", addClass);

  async function load() {
    const recipes = await get(at`recipes`);
    const next = chosenOf(recipes);
    redraw(picker, [recipes.map(({ name }) => name), next?.name], () => recipePicker(recipes, load));
    const found = next ? await get(at`recipes/${next.name}/photos`) : {};
    if (next?.name !== chosenOf(recipes)?.name) return;
    const isOther = next?.name !== recipe?.name;
    [recipe, photos] = [next, found];
    if (isOther || !className) open(Object.keys(photos)[0]);
    else show();
  }

  function open(name) {
    [className, shown] = [name, PHOTOS_A_PAGE];
    picked.clear();
    fill(grid);
    show();
  }

  async function addClass() {
    const name = await askName("Add a class", "Class name", "Add");
    if (name) open(Object.keys(photos).find((known) => sameName(known, name)) ?? name);
  }

  async function drop() {
    const files = [...picked].map(address);
    const warning = el("p", "They are deleted from the recipe's photos for good.");
    if (!(await ask(`Drop ${several(files.length, "photo")}?`, warning, "Drop"))) return;
    picked.clear();
    await Promise.all(files.map(remove)).finally(load);
  }

  async function addFiles(files) {
    const uploads = files.map((file) => [address(file.name), file]);
    try {
      for (const [to, file] of uploads) await put(to, file);
      notify(`${several(files.length, "photo")} added`);
    } finally {
      await load();
    }
  }

  function show() {
    const counts = new Map(Object.entries(photos).map(([name, files]) => [name, files.length]));
    if (className && !counts.has(className)) counts.set(className, 0);
    redraw(classList, [[...counts], className], () => [...counts].map(([name, count]) =>
      toggle([el("span.name", name), el("span.dim", count)], name === className, () => open(name), "choice")));
    addButton.disabled = !recipe;
    heading.textContent = className ?? "Photos";
    redraw(tools, [recipe?.name, className, picked.size], () => className && [
      button(picked.size ? `Drop ${picked.size}` : "Drop", drop, { disabled: !picked.size }),
      upload("Upload", ".jpg,.jpeg,.png,.bmp,.tif,.tiff", addFiles, true),
    ]);
    // Pictures from the belt are named by their time, so this puts the newest first.
    const files = counts.get(className) ? photos[className].toReversed() : [];
    redrawList(grid, files.slice(0, shown), address, (file) => pickable(address(file), file, picked, show));
    redraw(more, files.length > shown, (isCut) => isCut && button("Show more", () => show((shown += PHOTOS_A_PAGE))));
    hint.textContent = nextStep(recipe, className);
    hint.hidden = files.length > 0;
    feeding.show();
    lesson.show();
  }

  load();
  return [
    panel("Recipe", null, picker, el("h2", "Classes"), classList, addButton),
    el("section.panel", el("header", heading, tools), el(".stack.scroll", grid, hint, more), feeding.node),
    lesson.node,
  ];
}

function nextStep(recipe, className) {
  if (!recipe) return "Begin by making a new recipe.";
  if (!className) return "Add a class for each kind of piece that you want to tell apart.";
  return recipe.product === "slab"
    ? `Put one typical slab of ${className} on the feeder, and feed it.`
    : `Put only ${className} in the feeder, and feed it.`;
}
