// How figures and the API's codes are put to an operator.

const REASONS = {
  "no-piece": "No piece in view",
  "touching": "Pieces touching",
  "cut-by-frame": "Partly out of view",
  "too-small": "Too small",
  "too-large": "Too large",
  "foreign": "Foreign",
  "two-toned": "Two tones",
  "uncertain": "Between classes",
  "no-frame": "No picture",
  "crowded": "Too close to another",
  "gate-busy": "Gate still busy",
  "too-long": "Longer than its picture",
  "unwatched": "Belt not watched",
  "new-epoch": "Belt stopped",
  "late": "Verdict too late",
  "refused": "Refused by the controller",
  "not-sorting": "Line not sorting",
};

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const title = (code) => capital(code.replaceAll("-", " "));
export const reason = (code) => REASONS[code] ?? title(code);
export const laneName = (lane) => (!lane || lane === "default" ? "End of belt" : lane);
export const count = (number) => number.toLocaleString("en");
export const several = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const limit = (share) => `${Number((100 * share).toPrecision(3))}%`;

export function percent(share, digits = 1) {
  return Number.isFinite(share) ? `${(100 * share).toFixed(digits)}%` : "–";
}

export function when(seconds) {
  const time = new Date(seconds * 1000);
  const isToday = time.toDateString() === new Date().toDateString();
  const style = isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" };
  return time.toLocaleString("en-GB", style);
}

/** Names in a recipe match whatever their letter case. */
export const sameName = (one, other) => one.normalize().toLowerCase() === other.normalize().toLowerCase();
