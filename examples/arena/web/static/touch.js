// A stick and two buttons, which press the keyboard's keys.

import { $ } from "./hud.js";

const DEAD_ZONE = 0.25; // of the stick's radius
const DIAGONAL = Math.sin(Math.PI / 8); // gives each of eight directions an equal share

let touched = matchMedia("(pointer: coarse)").matches;

export function showTouch(playing) {
  $("touch").hidden = !(playing && touched);
}

function steer(x, y) {
  const length = Math.hypot(x, y);
  const [dx, dy] = [x, y].map(part => length > DEAD_ZONE && Math.abs(part) > DIAGONAL * length ? Math.sign(part) : 0);
  for (const [code, down] of [["ArrowLeft", dx < 0], ["ArrowRight", dx > 0], ["ArrowUp", dy < 0], ["ArrowDown", dy > 0]]) {
    arena.key(code, down);
  }
  $("stick").style.setProperty("--x", x / Math.max(length, 1));
  $("stick").style.setProperty("--y", y / Math.max(length, 1));
}

// Each control follows the finger that came down on it, wherever that slides.
function follow(control, move, release) {
  control.onpointerdown = event => {
    control.setPointerCapture(event.pointerId);
    move(event);
  };
  control.onpointermove = event => control.hasPointerCapture(event.pointerId) && move(event);
  control.onpointerup = control.onpointercancel = control.onlostpointercapture = release;
  control.oncontextmenu = event => event.preventDefault();
}

export function listenToTouch() {
  addEventListener("pointerdown", ({ pointerType }) => { touched ||= pointerType === "touch"; });
  follow($("stick"), ({ clientX, clientY }) => {
    const { left, top, width } = $("stick").getBoundingClientRect(), radius = width / 2;
    steer((clientX - left) / radius - 1, (clientY - top) / radius - 1);
  }, () => steer(0, 0));
  for (const button of $("touch").querySelectorAll("button")) {
    follow(button, () => arena.key(button.dataset.key, true), () => arena.key(button.dataset.key, false));
  }
}
