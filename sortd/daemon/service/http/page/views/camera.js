// A live view, for setting focus and exposure.

import { at, get, poll, post } from "../api.js";
import { button, download, empty, figure, meter, panel } from "../controls.js";
import { el, fill, redraw } from "../dom.js";
import { line, onStatus } from "../line.js";
import { count, percent } from "../words.js";

const LOOK_EVERY_MS = 350;
const CLIPPED_LEVEL = 250;
const TOLERABLE_CLIPPING = 0.005;

export function cameraView(signal) {
  const canvas = el("canvas.live", { hidden: true, role: "img", ariaLabel: "What the camera sees" });
  const nothing = empty("Waiting for a picture.");
  const [readings, about] = [el(".stack.fixed"), el(".small.dim.grow")];
  let [shown, sharpest, mayTrigger] = [null, 0, true];

  async function look() {
    if (!mayTrigger || line.status.mode !== "stop") return get(at`live`);
    return post(at`live`).catch((error) => {
      // Whoever declines the password is not asked again three times a second.
      mayTrigger = error.status !== 401;
      canvas.hidden = true;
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
    nothing.hidden = await paint(canvas, at`pictures/${live.id}.jpg`);
    canvas.hidden = !nothing.hidden;
  });

  onStatus(signal, ({ camera }) => redraw(about, camera, () => camera && [
    el("p", `${camera.model}, serial ${camera.serial}`),
    el("p", `${count(camera.frames)} frames, ${count(camera.lost_frames)} lost`),
  ]));

  return [
    panel("Live view", null, nothing, canvas),
    panel("Focus and exposure", null, readings, about,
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

/** Draws the picture with its clipped pixels in red. Says whether it was still to be had. */
async function paint(canvas, address) {
  const image = el("img", { src: address });
  if (!(await image.decode().then(() => true, () => false))) return false;
  Object.assign(canvas, { width: image.width, height: image.height });
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  pen.drawImage(image, 0, 0);
  const picture = pen.getImageData(0, 0, image.width, image.height);
  const { data } = picture;
  for (let i = 0; i < data.length; i += 4) {
    if (Math.max(data[i], data[i + 1], data[i + 2]) >= CLIPPED_LEVEL) data.set([255, 40, 40], i);
  }
  pen.putImageData(picture, 0, 0);
  return true;
}
