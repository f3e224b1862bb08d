import { toggle } from "../controls.js";
import { el, fill } from "../dom.js";
import { line } from "../line.js";
import { boundariesTab } from "./boundaries.js";
import { proposalTab } from "./proposal.js";

const TABS = { "Find a batch's tones": proposalTab, "Shift the boundaries": boundariesTab };

export function tonesView(signal) {
  const [tabs, content] = [el(".row"), el(".stack")];
  let visit = null;

  function open(tab) {
    visit?.abort();
    visit = new AbortController();
    fill(tabs, Object.entries(TABS).map(([label, each]) => toggle(label, each === tab, () => open(each))));
    fill(content, tab(AbortSignal.any([signal, visit.signal])));
  }

  const isSortingSlabs = line.status.recipe?.product === "slab" && line.status.mode !== "teach";
  open(isSortingSlabs ? boundariesTab : proposalTab);
  return [tabs, content];
}
