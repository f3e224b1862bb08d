// Turns the pages of a list that runs back in time, from now or from any moment.

import { button } from "./controls.js";
import { el, redraw } from "./dom.js";

// A field gives a day or a second, and all of it is meant.
const PRECISIONS = {
  day: { field: { type: "date" }, end: (typed) => new Date(`${typed}T23:59:59`) / 1000 + 1 },
  second: { field: { type: "datetime-local", step: 1 }, end: (typed) => new Date(typed) / 1000 + 1 },
};

/** `turned()` is called when another page is wanted, and should call `rows`. */
export function pager(precision, turned) {
  const { field, end } = PRECISIONS[precision];
  const moment = el("input", { ...field, ariaLabel: "Up to this time", onchange: search });
  const steps = el(".row.even.steps");
  let pages = []; // where each page that was turned to begins; none for the newest
  let older = null;

  function search() {
    return turn(moment.value ? [`&before=${end(moment.value)}`] : []);
  }

  function turn(to) {
    pages = to;
    if (!to.length && document.activeElement !== moment) moment.value = "";
    return turned();
  }

  /**
   * `find(place)` gives more than `most` rows if there are, newest first, and `placeAfter(row)`
   * the query for what follows a row. Resolves to null if the page was turned meanwhile.
   */
  async function rows(most, find, placeAfter) {
    const asked = pages;
    const found = await find(asked.at(-1) ?? "");
    if (asked !== pages) return null;
    older = found.length > most && placeAfter(found[most - 1]);
    const back = moment.value && pages.length === 1 ? "Newest" : "Newer";
    steps.hidden = !pages.length && !older;
    redraw(steps, [back, pages.length > 0, Boolean(older)], () => [
      button(back, () => turn(pages.slice(0, -1)), { disabled: !pages.length }),
      button("Older", () => turn([...pages, older]), { disabled: !older }),
    ]);
    return found.slice(0, most);
  }

  return { field: el("label.row.moment", el("span.label", "Up to"), moment), steps, rows, search };
}
