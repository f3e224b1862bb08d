// Teach on the belt: choose a class, feed some pieces, drop the bad ones, teach, and go.

import { at, get, getPicture, patch, post, put, remove } from "../api.js";
import { chosenOf, recipePicker } from "../chosen.js";
import { button, panel, pickable, toggle, upload } from "../controls.js";
import { ask, askName, guardUnsaved, nameField, notify } from "../dialogs.js";
import { el, fill, redraw, redrawList } from "../dom.js";
import { feedingControls } from "../feeding.js";
import { lessonPanel } from "../lesson.js";
import { onStatus } from "../line.js";
import { markPhoto } from "../marks.js";
import { sameName, several } from "../words.js";

const PHOTOS_A_PAGE = 48;
const BACKGROUND = "background"; // no class, but the folder of empty pictures
// Classes that have no photo yet, and so no folder, by recipe.
const unfed = new Map();
const unfedOf = ({ name }) => unfed.get(name) ?? unfed.set(name, new Set()).get(name);
guardUnsaved(() => [...unfed.values()].some((names) => names.size > 0));

export function teachView(signal) {
  const [picker, classList, tools] = [el(".choices.fixed"), el(".choices.scroll"), el(".row.even")];
  const [heading, grid, hint, more] = [el("h3.clip.grow"), el(".photos"), el(".empty"), el(".row.even")];
  const picked = new Set();
  let [recipe, photos, dropped, className, shown] = [null, {}, {}, null, PHOTOS_A_PAGE];

  const address = (file) => at`recipes/${recipe.name}/photos/${className}/${file}`;
  const target = () => className && !sameName(className, BACKGROUND) && {
    recipe: recipe.name, class: className, product: recipe.product, usual: recipe.product === "slab" ? 1 : 60,
  };
  const feeding = feedingControls(signal, target, load);
  const lesson = lessonPanel(signal, () => recipe, () => Object.keys(photos).filter((name) => !sameName(name, BACKGROUND)).length);
  const addButton = button("Add a class", addClass);
  const emptyButton = button("Add an empty picture", addEmptyPicture);
  const sackLink = el("a.button.fixed", { href: "#sack", hidden: true }, "An unsorted sack");

  async function load() {
    const recipes = await get(at`recipes`);
    const next = chosenOf(recipes);
    redraw(picker, [recipes.map(({ name }) => name), next?.name], () => recipePicker(recipes, load));
    const found = await Promise.all([0, 1].map((isDropped) => (next ? get(at`recipes/${next.name}/photos?dropped=${isDropped}`) : {})));
    if (next?.name !== chosenOf(recipes)?.name) return;
    const isOther = next?.name !== recipe?.name;
    [recipe, photos, dropped] = [next, ...found];
    for (const name of Object.keys(photos)) unfedOf(recipe).delete(name);
    if (isOther || !className) open(classNames()[0]);
    else show();
  }

  const classNames = () => (recipe ? [...new Set([...Object.keys(photos), ...unfedOf(recipe)])] : []);
  const known = (name) => classNames().find((each) => sameName(each, name));

  function open(name) {
    [className, shown] = [name, PHOTOS_A_PAGE];
    picked.clear();
    fill(grid);
    show();
  }

  async function addClass() {
    const name = await askName("Add a class", "Class name", "Add");
    if (!name) return;
    if (!known(name)) unfedOf(recipe).add(name);
    open(known(name));
  }

  async function addEmptyPicture() {
    const how = el("p", "Clear all pieces from under the camera. sortd learns from the picture what is machine.");
    if (!(await ask("Add an empty picture", how, "Take it"))) return;
    const file = `${new Date().toISOString().replaceAll(":", "")}.png`;
    await put(at`recipes/${recipe.name}/photos/${BACKGROUND}/${file}`, await getPicture(at`snapshot`));
    open(BACKGROUND);
    await load();
  }

  async function rename() {
    const name = (await ask(`Rename ${className}`, nameField("Class name", className), "Rename"))?.name.trim();
    if (!name || name === className) return;
    const other = known(name) !== className && known(name);
    const merging = el("p", `Its photos join those of ${other}, and the two cannot be parted again.`);
    if (other && !(await ask(`Merge ${className} into ${other}?`, merging, "Merge"))) return;
    if (photos[className]) await patch(at`recipes/${recipe.name}/classes/${className}`, { name });
    else if (!other) unfedOf(recipe).add(name);
    unfedOf(recipe).delete(className);
    open(other || name);
    await load();
  }

  async function removeClass() {
    const effect = el("p", "Its photos are dropped, and can be brought back. The recipe forgets it at the next Teach.");
    if (!(await ask(`Remove ${className}?`, effect, "Remove"))) return;
    if (photos[className]) await remove(at`recipes/${recipe.name}/classes/${className}`);
    unfedOf(recipe).delete(className);
    className = null;
    await load();
  }

  async function bringBack(name) {
    await post(at`recipes/${recipe.name}/classes/${name}/undrop`);
    open(name);
    await load();
  }

  function showOutline() {
    const [file] = picked;
    const src = at`recipes/${recipe.name}/outlined/${className}/${file}`;
    const hint = el("p.small.dim", "If the outline follows the machine, add an empty picture or mark this photo. Then teach again.");
    return ask(file, [el("img.enlarged", { src, alt: file }), hint], "Close", null);
  }

  function mark() {
    const [file] = picked;
    return markPhoto(file, address(file), at`recipes/${recipe.name}/marks/${className}/${file}`, recipe.product);
  }

  async function drop() {
    const files = [...picked].map(address);
    const warning = el("p", "They leave the recipe's photos, and can be brought back.");
    if (!(await ask(`Drop ${several(files.length, "photo")}?`, warning, "Drop"))) return;
    picked.clear();
    await Promise.all(files.map(remove)).finally(load);
  }

  async function addFiles(files) {
    const uploads = files.map((file) => [address(file.name), file]);
    const refused = [];
    for (const [index, [to, file]] of uploads.entries()) {
      notify(`Sending ${index + 1} of ${files.length}`);
      await put(to, file).catch((error) => {
        if (error.status === 401) throw error;
        refused.push(el("p", el("b", file.name), `: ${error.message}`));
      });
    }
    notify(`${several(files.length - refused.length, "photo")} added`);
    await load();
    if (refused.length) await ask(`${refused.length} of ${several(files.length, "file")} could not be added`, el(".scroll.bins", refused), "Close", null);
  }

  function show() {
    const counts = new Map(classNames().map((name) => [name, photos[name]?.length ?? 0]));
    if (className && !counts.has(className)) counts.set(className, 0);
    redraw(classList, [[...counts], className, dropped], () => [
      [...counts].map(([name, count]) =>
        toggle([el("span.name", name), el("span.dim", count)], name === className, () => open(name), "choice")),
      Object.entries(dropped).map(([name, files]) =>
        button(el("span.name.small", `Bring back ${files.length} of ${name}`), () => bringBack(name), { kind: "choice" })),
    ]);
    addButton.disabled = !recipe;
    emptyButton.hidden = sackLink.hidden = recipe?.product !== "nugget";
    heading.textContent = className ?? "Photos";
    redraw(tools, [recipe?.name, className, picked.size], () => className && (picked.size
      ? [button(`Drop ${picked.size}`, drop), Object.entries(recipe.product === "slab" ? { "Mark defects": mark } : { Outline: showOutline, Mark: mark })
        .map(([label, act]) => button(label, act, { disabled: picked.size > 1 }))]
      : [upload("Upload", ".jpg,.jpeg,.png,.bmp,.tif,.tiff", addFiles, true), button("Rename", rename), button("Remove", removeClass)]));
    // Pictures from the belt are named by their time, so this puts the newest first.
    const files = counts.get(className) ? photos[className].toReversed() : [];
    redrawList(grid, files.slice(0, shown), address, (file) => pickable(address(file), file, picked, show, el("figcaption.dim.clip.file", file)));
    redraw(more, files.length > shown, (isCut) => isCut && button("Show more", () => show((shown += PHOTOS_A_PAGE))));
    hint.textContent = nextStep(recipe, className);
    hint.hidden = files.length > 0;
    feeding.show();
    lesson.show();
  }

  // A line that runs would give a picture of its next piece.
  onStatus(signal, ({ state }) => (emptyButton.disabled = state !== "stopped"));
  load();
  return [
    panel("Recipe", null, picker, el("h2", "Classes"), classList, addButton, emptyButton, sackLink),
    el("section.panel", el("header", heading), tools, el(".stack.scroll", grid, hint, more), feeding.node),
    lesson.node,
  ];
}

function nextStep(recipe, className) {
  if (!recipe) return "Begin by making a new recipe.";
  if (!className) return "Add a class for each kind of piece that you want to tell apart. Or feed an unsorted sack of nuggets.";
  return recipe.product === "slab"
    ? `Put one typical slab of ${className} on the feeder, and feed it.`
    : `Put only ${className} in the feeder, and feed it.`;
}
