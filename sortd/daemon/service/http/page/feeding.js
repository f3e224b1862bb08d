// Feeds pieces past the camera to be taught from, and shows how far that has got.

import { at, get, poll } from "./api.js";
import { button, meter, stepper } from "./controls.js";
import { el, redraw } from "./dom.js";
import { line, order, stop } from "./line.js";
import { reason, several } from "./words.js";

const AMOUNTS = [1, 2, 3, 5, 10, 20, 30, 40, 60, 80, 100, 150, 200, 300, 500, 1000, 1500, 2000];
const MOST_PIECES = 500;

/**
 * `target()` gives {recipe, class, product, usual} and perhaps {most, check}, or nothing while there is nothing to feed.
 * `progressed()` is called when pieces have been added.
 */
export function feedingControls(signal, target, progressed) {
  const node = el(".stack.fixed");
  let [gathering, amount] = [null, null];

  function show() {
    const wanted = target();
    const isOurs = wanted && gathering?.recipe === wanted.recipe && gathering.class === wanted.class && gathering.check === Boolean(wanted.check);
    const isFree = line.status.mode === "stop";
    const pieces = amount ?? wanted?.usual;
    redraw(node, [wanted, isFree, pieces, gathering], () => {
      if (!wanted) return null;
      if (gathering?.active) return underWay(gathering);
      const feed = button(`Feed ${several(pieces, wanted.product === "slab" ? "slab" : "piece")}`, async () => {
        await order(at`gathering`, { recipe: wanted.recipe, class: wanted.class, pieces, check: wanted.check });
        await look();
      }, { kind: "primary", disabled: !isFree });
      feed.classList.add("grow");
      const amounts = AMOUNTS.filter((each) => each <= (wanted.most ?? MOST_PIECES));
      const controls = el(".row", stepper("number to feed", amounts, pieces, String, (to) => show((amount = to))), feed);
      return [controls, !isFree && el("p.small.warn", "Stop the line first."), isOurs && outcome(gathering)];
    });
  }

  async function look() {
    const before = JSON.stringify(gathering);
    gathering = await get(at`gathering`);
    show();
    if (JSON.stringify(gathering) !== before) await progressed(gathering);
  }
  poll(500, signal, look);

  return { node, show };
}

function underWay(gathering) {
  const { taken, pieces } = gathering;
  const text = `${taken} of ${pieces} taken for ${gathering.class ?? (gathering.check ? "the sample" : "the batch")}. No gate fires.`;
  return [
    el(".row", el(".stack.grow", el("b.clip", text), meter(taken / pieces)), button("Enough", stop)),
    outcome(gathering),
  ];
}

function outcome({ skipped, error }) {
  const left = Object.entries(skipped).map(([code, pieces]) => `${pieces} × ${reason(code).toLowerCase()}`);
  return [left.length > 0 && el("p.small.dim", `Left out: ${left.join(", ")}.`), error && el("p.bad.lines", error)];
}
