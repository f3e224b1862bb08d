// A live view, for setting focus and exposure.

import { at, get, poll, post } from "../api.js";
import { button, download, empty, figure, meter, panel } from "../controls.js";
import { el, fill, redraw } from "../dom.js";
import { line, onStatus } from "../line.js";
import { signIn } from "../session.js";
import { count, percent } from "../words.js";

const LOOK_EVERY_MS = 350;
const TOLERABLE_CLIPPING = 0.005;

export function cameraView(signal) {
  const picture = el("img.live", { hidden: true, alt: "What the camera sees" });
  const nothing = empty("Waiting for a picture.");
  const [readings, about] = [el(".stack"), el(".small.dim")];
  const trigger = button("Sign in to take pictures", async () => (trigger.hidden = await signIn()), { hidden: true });
  let [shown, sharpest] = [null, 0];

  async function look() {
    if (!trigger.hidden || line.status.mode !== "stop") return get(at`live`);
    return post(at`live`, {}, { mayAsk: false }).catch((error) => {
      // Looking asks for no password. Taking pictures needs one, so it waits to be asked for.
      trigger.hidden = error.status !== 401;
      picture.hidden = true;
      nothing.hidden = false;
      throw error;
    });
  }

  poll(LOOK_EVERY_MS, signal, async () => {
    const live = await look();
    if (!live || live.id === shown) return;
    shown = live.id;
    sharpest = Math.max(sharpest, live.sharpness);
    fill(readings, measures(live, sharpest));
    picture.src = at`live.jpg?shown=${live.id}`;
    nothing.hidden = await picture.decode().then(() => true, () => false);
    picture.hidden = !nothing.hidden;
  });

  onStatus(signal, ({ camera }) => redraw(about, camera, () => camera && [
    el("p", `${camera.model}, serial ${camera.serial}`),
    el("p", `${count(camera.frames)} frames, ${count(camera.lost_frames)} lost`),
  ]));

  return [
    panel("Live view", null, nothing, picture),
    panel("Focus and exposure", null, el(".stack.scroll", readings, about), trigger,
      button("Forget the best", () => (sharpest = 0)), download("Save a picture", at`snapshot`)),
  ];
}

function measures({ sharpness, clipping }, sharpest) {
  const clips = clipping > TOLERABLE_CLIPPING;
  return [
    figure("Sharpness", sharpness.toPrecision(3), `best so far ${sharpest.toPrecision(3)}`),
    meter(sharpness / sharpest),
    el("p.small.dim", "Stop the line, lay a piece under the camera, and turn the lens until this peaks."),
    figure("Clipping", percent(clipping), clips ? "shown in red" : "of the picture", clips ? "bad" : ""),
    el("p.small.dim", "Clipped colours cannot be told apart. Shorten the exposure or close the iris."),
  ];
}
