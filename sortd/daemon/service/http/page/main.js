// The frame around every view: the line's state, start and stop, and the most urgent alarm.

import { alarmCard, alarmsOf } from "./alarm.js";
import { poll, Refusal } from "./api.js";
import { button, icon } from "./controls.js";
import { explain } from "./dialogs.js";
import { el, fill, redraw } from "./dom.js";
import { line, refresh, start, stop } from "./line.js";
import { signedIn } from "./session.js";
import { alarmsView } from "./views/alarms.js";
import { batchesView } from "./views/batches.js";
import { cameraView } from "./views/camera.js";
import { checkView } from "./views/check.js";
import { historyView } from "./views/history.js";
import { overview } from "./views/overview.js";
import { recipesView } from "./views/recipes.js";
import { rejectsView } from "./views/rejects.js";
import { sackView } from "./views/sack.js";
import { teachView } from "./views/teach.js";
import { tonesView } from "./views/tones.js";
import { title } from "./words.js";

const STATUS_EVERY_MS = 500;

// A view is a function that returns its nodes. Its argument aborts when the operator leaves it.
const VIEWS = {
  line: [overview, "M6 14h12a3 3 0 0 1 0 6H6a3 3 0 0 1 0-6zM6 17h.1M18 17h.1M6 11V7h4v4zM14 11V5h4v6z"],
  teach: [teachView, "M2 9l10-5 10 5-10 5zM6 11.5V17c4 3 8 3 12 0v-5.5M22 9v6"],
  tones: [tonesView, "M3 4h18v16H3zM9 4v16M15 4v16M9 13l6-4M15 9l6-4M15 14l6-4M15 19l6-4"],
  rejects: [rejectsView, "M12 3a9 9 0 1 0 .01 0zM9.5 9.5a2.5 2.5 0 1 1 4 2c-1 .7-1.5 1.2-1.5 2.2M12 17h.01"],
  recipes: [recipesView, "M6 3h9l4 4v14H6zM9 11h7M9 14h7M9 17h4"],
  batches: [batchesView, "M4 20h16M7 17v-6M12 17V5M17 17V9"],
  alarms: [alarmsView, "M6 17v-6a6 6 0 0 1 12 0v6l1.5 1.5h-15zM10.5 21h3"],
  history: [historyView, "M12 3a9 9 0 1 0 .01 0zM12 7v5l3.5 2"],
  camera: [cameraView, "M3 7h4l2-2.5h6L17 7h4v12H3zM12 9.5a3.3 3.3 0 1 0 .01 0z"],
  // These have no icon: Teach leads to the one, and an alarm to the other.
  sack: [sackView],
  check: [checkView],
};

const $ = (id) => document.getElementById(id);
const facts = el(".facts");
const state = el("div", { role: "status", ariaLabel: "State" });
const startButton = button("Start", () => start("sort"), { kind: "start" });
const alarmCount = el("span.count");
let visit = null;

const viewName = () => (Object.hasOwn(VIEWS, location.hash.slice(1)) ? location.hash.slice(1) : "line");
const isOld = () => line.isOffline || line.status.silent;

function openView() {
  if (!line.status) return;
  visit?.abort();
  visit = new AbortController();
  const name = viewName();
  for (const link of $("nav").children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  $("view").className = name;
  fill($("view"), VIEWS[name][0](visit.signal));
  showBanner();
}

function showFrame() {
  const { status, isOffline } = line;
  const shown = isOffline ? "offline" : status.silent ? "no-answer" : status.state;
  state.className = `state ${shown}`;
  redraw(state, shown, title);
  document.body.classList.toggle("offline", isOld());
  startButton.disabled = isOld() || !status.recipe || ["sort", "teach"].includes(status.mode);
  showBanner();
  if (!status) return;
  const recipe = status.loading ?? status.recipe;
  const recipeName = recipe ? [recipe.name, recipe.pass].filter(Boolean).join(" · ") : "None";
  redraw(facts, {
    Line: status.line,
    [status.loading ? "Changing to" : "Recipe"]: recipeName,
    Batch: status.batch.name ?? "None",
  }, (all) => Object.entries(all).map(([label, value]) => el(".fact", el(".label", label), el("b", { title: value }, value))));
  document.title = `${status.line}: ${title(shown)}`;
  if (!visit) openView();
}

function showBanner() {
  const alarms = isOld() ? [] : alarmsOf(line.status);
  Object.assign(alarmCount, { textContent: alarms.length, hidden: !alarms.length });
  const first = viewName() === "alarms" ? undefined : alarms[0];
  redraw($("banner"), [line.isOffline, isOld(), first, alarms.length], () => {
    if (isOld()) {
      const who = line.isOffline ? "sortd" : "sortd's control process";
      return el(".alarm.stops", { role: "alert" }, el("p", el("b", `${who} does not answer. `),
        "What is shown is old, and the line may still be moving. This page keeps trying."));
    }
    const more = alarms.length > 1 && el("a.button", { href: "#alarms" }, `+${alarms.length - 1}`);
    return first && alarmCard(first, more);
  });
}

// Unlike the other buttons, Stop obeys every tap, even while an earlier one is unanswered.
fill($("header"), state, facts, signedIn, el(".row", startButton, el("button.stop", { onclick: stop }, "Stop")));
fill($("nav"), Object.entries(VIEWS).filter(([, [, path]]) => path).map(([name, [, path]]) =>
  el("a", { href: `#${name}`, ariaLabel: title(name) }, icon(path), title(name), name === "alarms" && alarmCount)));
line.addEventListener("status", showFrame);
addEventListener("hashchange", openView);
// Whatever a tap asked for and the daemon refused is explained here, in the daemon's words.
addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  if (event.reason.status !== 401) explain(event.reason); // that person has just declined to sign in
});
poll(STATUS_EVERY_MS, null, refresh);
