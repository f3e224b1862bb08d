// Teach from an unsorted sack: name groups of like pieces, answer sortd's questions, then confirm a random draw.

import { at, get, post, remove } from "../api.js";
import { chosenOf } from "../chosen.js";
import { button, empty, panel, pickable, thumbnail, toggle } from "../controls.js";
import { ask, askName, DOUBLE_TAP_MS } from "../dialogs.js";
import { el, fill, redraw } from "../dom.js";
import { feedingControls } from "../feeding.js";
import { order } from "../line.js";
import { count, several } from "../words.js";

const SHOWN = 20; // of a group. No piece gets a name unseen.
const HINTS = {
  Feed: "Put the sack in the feeder, mixed as it is. Sixty pieces for each class are plenty.",
  Groups: "Tap any that do not belong, then the class of the rest. A name that is used twice merges the groups.",
  Questions: "Naming this piece would teach most. Stop when you like.",
  Proof: "This piece was drawn at random. Only such pieces can prove the error limit, so answer every one.",
};
const NONE_LEFT = {
  Groups: "No group is left. Go on to Questions.",
  Questions: "Every piece has a name.",
  Proof: "Every piece has been confirmed.",
};

export function sackView(signal) {
  const [tabs, hint, stage, tools] = [el(".row.even"), el("p.small.dim"), el(".stack.grow"), el(".row")];
  const [classList, tally, actions] = [el(".choices.scroll"), el("p.small.dim"), el(".stack.fixed")];
  const strays = new Set();
  const answered = []; // for Undo
  let [recipe, progress, step, asked, groups, isSettled] = [null, null, "Feed", null, null, false];

  const sack = (rest = "") => at`recipes/${recipe.name}/sack` + rest;
  const picture = (piece) => sack(`/pieces/${encodeURIComponent(piece)}`);
  const target = () => recipe && { recipe: recipe.name, class: null, product: "nugget", usual: 1000, most: 2000 };
  const feeding = feedingControls(signal, target, async (gathering) => {
    if (!recipe || !gathering || gathering.active) return;
    [groups, progress] = [null, await get(sack())];
    if (step === "Feed") show();
  });

  async function load() {
    recipe = chosenOf(await get(at`recipes`));
    if (recipe?.product !== "nugget") return location.replace("#teach");
    await open((await get(sack())).pieces ? "Groups" : "Feed");
  }

  async function open(next = step) {
    [step, asked] = [next, null];
    showClasses();
    if (next === "Groups" && !groups) fill(stage, el(".stack.empty", el("progress"), "Finding like pieces."));
    const found = await Promise.all([get(sack()), nextToName()]);
    if (step !== next) return;
    [progress, asked] = found;
    strays.clear();
    // The second half of a double tap must not name pieces that nobody has looked at.
    const shown = asked;
    isSettled = false;
    setTimeout(() => asked === shown && showClasses((isSettled = true)), DOUBLE_TAP_MS);
    show();
  }

  async function nextToName() {
    if (step === "Feed") return null;
    if (step !== "Groups") return get(sack(`/question?drawn=${step === "Proof"}`));
    groups ??= await get(sack("/groups"));
    if (!groups.length) return null;
    const pieces = groups[0].pieces.slice(0, SHOWN);
    return { pieces, guesses: await get(sack(`/guesses?${new URLSearchParams(pieces.map((piece) => ["piece", piece]))}`)) };
  }

  async function name(className) {
    const pieces = asked?.pieces.filter((piece) => !strays.has(piece));
    if (!pieces?.length) return;
    const answer = { step, pieces, group: step === "Groups" && groups[0] };
    showClasses((asked = null));
    try {
      await post(sack("/name"), { pieces, class: className, drawn: answer.step === "Proof" });
      answered.push(answer);
      groups = answer.group ? groups.filter((group) => group !== answer.group) : null;
    } finally {
      await open();
    }
  }

  async function nameAnew() {
    const className = await askName("Add a class", "Class name", "Add");
    if (className) await name(className);
  }

  async function undo() {
    const last = answered.pop();
    showClasses((asked = null));
    await post(sack("/undo"), { pieces: last.pieces });
    if (last.group) groups?.unshift(last.group);
    await open(last.step);
  }

  async function replaceGroup(parts) {
    showClasses((asked = null));
    groups = [...(await parts), ...groups.slice(1)];
    await open();
  }

  async function emptySack() {
    const effect = el("p", "Its pieces that have no name are deleted. Those that have one stay in their classes.");
    if (!(await ask("Empty the sack?", effect, "Empty it"))) return;
    await remove(sack());
    groups = null;
    answered.length = 0;
    await open();
  }

  async function teach() {
    await order(at`recipes/${recipe.name}/teach`);
    location.hash = "teach";
  }

  function show() {
    fill(tabs, Object.keys(HINTS).map((each) => toggle(each, each === step, () => open(each))));
    hint.textContent = step === "Feed" || asked ? HINTS[step] : "";
    tally.textContent = `${recipe.name}: ${several(progress.pieces, "piece")}, ${count(progress.named)} named, ${count(progress.confirmed)} confirmed.`;
    if (step === "Feed") fill(stage, feeding.node);
    else if (!asked) fill(stage, empty(progress.pieces ? NONE_LEFT[step] : "The sack is empty. Feed some pieces first."));
    else if (step === "Groups") fill(stage, el(".group", asked.pieces.map((piece) => pickable(picture(piece), piece, strays, showClasses))));
    else fill(stage, el("figure.question", thumbnail(picture(asked.pieces[0]), asked.pieces[0])));
    feeding.show();
    showClasses();
  }

  function showClasses() {
    const isWaiting = !asked || !isSettled;
    const disabled = isWaiting || strays.size === asked.pieces.length;
    const [classes, group] = [progress?.classes ?? {}, step === "Groups" && groups?.[0]];
    redraw(classList, [asked ?? classes, disabled], () => (asked?.guesses ?? Object.keys(classes)).map((each) =>
      button([el("span.name", each), el("span.dim", classes[each])], () => name(each), { kind: "choice", disabled, ariaLabel: each })));
    if (!isSettled) classList.scrollTop = 0;
    redraw(actions, [disabled, Object.keys(classes).length > 0], ([, hasClasses]) => [
      button("A new class", nameAnew, { disabled }),
      button("Teach", teach, { kind: "primary", disabled: !hasClasses }),
    ]);
    redraw(tools, [step, asked, isWaiting, isSettled, answered.length, progress?.pieces], () => [
      el("span.grow.dim", group && asked && `${asked.pieces.length} of ${several(group.pieces.length, "piece")}. ${several(groups.length, "group")} left.`),
      step === "Feed" && button("Empty the sack", emptySack, { disabled: !progress?.pieces }),
      step === "Groups" && [
        button("Split", () => replaceGroup(post(sack("/split"), { pieces: group.pieces })), { disabled: isWaiting || group.pieces.length < 2 }),
        button("Skip", () => replaceGroup([]), { disabled: isWaiting }),
      ],
      step !== "Feed" && [
        button("In no class", () => name(null), { disabled: isWaiting }),
        button("Undo", undo, { disabled: !answered.length || !isSettled }),
      ],
    ]);
  }

  load();
  return [el("section.panel", { ariaLabel: "Sack" }, tabs, hint, stage, tools), panel("Classes", null, tally, classList, actions)];
}
