// The controls under the field. What a room or a practice does to them ends with it.

import { $, setText } from "./hud.js";

const PRACTICE_DELAY_MS = 120;
const netcodes = [...$("netcode").elements];

let inMenu = null; // the choices to go back to

export const netcode = () => netcodes.find(choice => choice.checked).value;

export function showNetcode(name, arbiter) {
  for (const choice of netcodes) choice.checked = choice.value === name;
  $("arbiter").checked = arbiter;
}

export function adjust() {
  const delayMS = $("delay").valueAsNumber, lossPercent = $("loss").valueAsNumber;
  setText($("delay-value"), `${delayMS} ms`);
  setText($("loss-value"), `${lossPercent} %`);
  const error = arena.adjust(JSON.stringify({
    delayMS, lossPercent, dropouts: $("dropouts").value, autopilot: $("autopilot").checked, smooth: $("smooth").checked,
  }));
  if (error) console.error(error); // the sliders' ranges are within the game's
}

// Suits the controls to a mode, or with null to the menu.
export function setControls(mode) {
  const online = mode !== null && mode !== "solo";
  if (mode !== null && !inMenu) {
    inMenu = { netcode: netcode(), arbiter: $("arbiter").checked, values: ["delay", "loss", "dropouts"].map(id => [id, $(id).value]) };
    if (mode === "solo" && $("delay").valueAsNumber === 0) $("delay").value = PRACTICE_DELAY_MS;
  } else if (mode === null && inMenu) {
    showNetcode(inMenu.netcode, inMenu.arbiter);
    for (const [id, value] of inMenu.values) $(id).value = value;
    inMenu = null;
  }
  $("netcode").disabled = $("arbiter").disabled = $("bot-line").disabled = $("bot-line").hidden = online;
  if (online && $("dropouts").value === "bot") $("dropouts").value = "nobody";
}
