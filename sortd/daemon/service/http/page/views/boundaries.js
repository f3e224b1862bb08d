// Moves the boundary between two tones, with a preview on the latest slabs.

import { at, get, patch, poll } from "../api.js";
import { button, empty, panel, toggle } from "../controls.js";
import { notify } from "../dialogs.js";
import { el, fill, redraw } from "../dom.js";
import { confirmBinsEmptied, line, refresh } from "../line.js";
import { lanesInUse, laneShares } from "../totals.js";
import { several } from "../words.js";

const MOST_STEPS = 24; // three times as far as a typical slab lies from a boundary
const BORDERLINE = { reject: "Ride on", nearest: "Nearest tone" };

export function boundariesTab(signal) {
  const [node, strip, controls, lanes] = [el(".stack.grow"), el(".stack.fixed"), el(".stack.scroll"), el(".stack.scroll")];
  const footer = el(".row.even");
  let [trial, shown, version] = [{}, null, null];

  const look = (settings) => get(at`recipe/preview?trial=${JSON.stringify(settings)}`);

  async function preview(changes) {
    const asked = (trial = changes ? { ...trial, ...changes } : trial);
    const answer = await look(asked);
    if (asked !== trial) return;
    shown = answer;
    redraw(node, answer.slabs.length > 0, (hasSlabs) => (hasSlabs ? layout() : hint("Sort or dry-run some slabs first.")));
    if (answer.slabs.length) show();
  }

  /**
   * Steps until `tone` has gained a slab, so that every tap shows. A positive step gives slabs to
   * the darker side. The other boundaries stay where they are.
   */
  async function shift(boundary, tone, step) {
    const [from, { favour, tones, slabs }] = [trial, shown];
    const held = (all) => all.filter((slab) => slab.class === tone).length;
    for (let by = step; Math.abs(by / step) <= MOST_STEPS; by += step) {
      const moved = tones.map((each, place) => [each, Number((favour[each] + (place > boundary ? by : 0)).toFixed(2))]);
      const changes = { favour: Object.fromEntries(moved) };
      const tried = await look({ ...from, ...changes });
      if (from !== trial) return;
      if (held(tried.slabs) > held(slabs)) return preview(changes);
    }
    notify(`No shift gives ${tone} another of these slabs.`);
  }

  async function save() {
    const saved = await patch(at`recipes/${line.status.recipe.name}`, trial);
    const runs = saved.pending?.name !== saved.name || (await confirmBinsEmptied());
    await refresh();
    notify(runs && !line.status.loading ? "Saved. The next slab is sorted this way." : "Saved, but it has not taken over yet.");
    await undo();
  }

  function undo() {
    trial = {};
    return preview();
  }

  function show() {
    const { tones, steps, slabs, borderline } = shown;
    redraw(strip, slabs, drawStrip);
    redraw(controls, [tones, borderline], () => [
      steps.map((_, boundary) => el(".row.even.shifts",
        button(`More ${tones[boundary]}`, () => shift(boundary, tones[boundary], -shown.steps[boundary])),
        button(`More ${tones[boundary + 1]}`, () => shift(boundary, tones[boundary + 1], shown.steps[boundary])))),
      el("h2", "Borderline slabs"),
      el(".row.even", Object.entries(BORDERLINE).map(([value, label]) =>
        toggle(label, value === borderline, () => preview({ borderline: value })))),
    ]);
    const used = lanesInUse(line.status, shown.lanes);
    const sortsNone = slabs.every((slab) => slab.class === null);
    fill(lanes, sortsNone && el("p.bad", "This would reject every one of these slabs."),
      laneShares(used.lanes, shown.lanes, slabs.length, used.meant));
    const disabled = !Object.keys(trial).length;
    redraw(footer, [tones, disabled], () =>
      [button("As taught", () => preview({ favour: Object.fromEntries(tones.map((tone) => [tone, 0])) })),
        button("Undo", undo, { disabled }), button("Save", save, { kind: "primary", disabled })]);
  }

  const layout = () => [
    el("section.panel.fixed", strip),
    el(".columns.grow", panel("Boundaries", null, controls), panel("Lanes, on these slabs", null, lanes, footer)),
  ];
  const hint = (text) => el("section.panel.grow", empty(text));

  poll(2000, signal, async () => {
    const { recipe } = line.status;
    if (recipe?.version !== version) [trial, version] = [{}, recipe?.version];
    if (recipe?.product === "slab") await preview();
    else redraw(node, null, () => hint("This needs a recipe for slabs to be in use."));
  });
  return node;
}

function drawStrip(slabs) {
  const runs = [];
  for (const slab of slabs) {
    if (runs.at(-1)?.name === slab.class) runs.at(-1).length += 1;
    else runs.push({ name: slab.class, length: 1 });
  }
  return [
    el("h2", `The latest ${several(slabs.length, "slab")}, light to dark; hatched ones ride on`),
    el("div",
      el(".strip", slabs.map(({ colour }) => el("i", { style: { background: colour } }))),
      el(".runs", runs.map(({ name, length }) =>
        el(`span.clip.${name === null ? "rejected" : ""}`, { style: { flex: length } }, name)))),
  ];
}
