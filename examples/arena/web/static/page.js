// The menu, the controls and the loop. The game is in Go: see wasm/main_js.go.

import { $, setText, showHUD } from "./hud.js";
import { paint } from "./paint.js";

const HUD_INTERVAL_MS = 80;
const PRACTICE_DELAY_MS = 120;
const relay = new URL("relay", location).href.replace(/^http/, "ws");
const netcodes = [...$("netcode").elements];

let mode = null; // solo, host, join or watch; null in the menu
let room = "", leaving = false, hudShownAt = 0;

// A browser may refuse storage, and then a reload just does not rejoin.
globalThis.tabStorage = (method, ...args) => {
  try {
    return sessionStorage[method](...args);
  } catch {
    return null;
  }
};

function showStatus(text, isError = false) {
  setText($("status"), text);
  $("status").classList.toggle("error", isError);
}

function enter(newMode) {
  const options = {
    mode: newMode, relay, name: $("name").value.trim(), players: Number($("players").value),
    netcode: netcodes.find(choice => choice.checked).value,
  };
  if (newMode === "solo") options.name ||= "YOU";
  else options.direct = $("direct").checked;
  if (newMode === "join" || newMode === "watch") options.code = $("code").value.trim();
  if (options.code === "") return showStatus("Type the room's code first.", true);
  const error = arena.open(JSON.stringify(options));
  if (error) return backToMenu({ Error: error });
  setMode(newMode);
  document.activeElement.blur(); // or Space would press the button again
}

function setMode(newMode) {
  mode = newMode;
  leaving = false;
  $("menu").hidden = mode !== null;
  $("leave").hidden = mode === null;
  $("netcode").disabled = mode !== null && mode !== "solo";
  setRoom("");
}

// The address bar holds the link to share. With the ticket, it also lets a reload rejoin.
function setRoom(code) {
  room = code;
  history.replaceState(null, "", code ? "?room=" + code : location.pathname);
  if (code && mode !== "watch") {
    tabStorage("setItem", "arena.seat", JSON.stringify({ code, name: $("name").value, direct: $("direct").checked }));
  } else {
    tabStorage("removeItem", "arena.seat");
  }
  $("room").hidden = !code;
  $("link").value = location.href;
  setText($("room-code"), code);
  setText($("copy"), "Copy link");
  setText($("command"), `go run ./examples/arena join --relay ${relay} --code ${code}`);
}

// The first request leaves in good order, and the second at once.
function leave() {
  if (leaving) return backToMenu({});
  leaving = true;
  arena.quit();
}

function backToMenu({ Error, Result }) {
  arena.close();
  setMode(null);
  $("banner").hidden = true;
  showStatus(Error || Result || "The match is over.", Boolean(Error));
}

function adjust() {
  const delayMS = $("delay").valueAsNumber, lossPercent = $("loss").valueAsNumber;
  setText($("delay-value"), `${delayMS} ms`);
  setText($("loss-value"), `${lossPercent} %`);
  const error = arena.adjust(JSON.stringify({ delayMS, lossPercent, autopilot: $("autopilot").checked }));
  if (error) showStatus(error, true);
}

// A hidden tab gets no frames, so it sends no input and the other players pause.
function frame(now) {
  requestAnimationFrame(frame);
  if (mode === null) return;
  if (arena.frame(now) > 0) paint(arena.shapes());
  if (now - hudShownAt < HUD_INTERVAL_MS) return;
  hudShownAt = now;
  const hud = JSON.parse(arena.hud());
  showHUD(hud);
  $("invite").hidden = !hud.Lobby || mode === "solo";
  if (hud.Done) {
    backToMenu(hud);
  } else if (mode !== "solo" && hud.Code !== room) {
    setRoom(hud.Code);
    for (const choice of netcodes) choice.checked = choice.value === hud.Netcode;
  }
}

function onKey(event) {
  const down = event.type === "keydown";
  if (mode === null || down && (event.ctrlKey || event.metaKey || event.altKey)) return;
  if (event.code === "Escape" && down && !event.repeat) leave();
  // A control that has the focus keeps its keys. One that is clicked gives the focus back.
  else if ((!down || event.target === document.body) && arena.key(event.code, down) && down) event.preventDefault();
}

async function copyLink() {
  try {
    await navigator.clipboard.writeText(location.href);
    setText($("copy"), "Copied");
  } catch { // only https and loopback have a clipboard
    setText($("copy"), "Copy it from the address bar");
  }
}

function listen() {
  for (const id of ["host", "join", "watch"]) $(id).onclick = () => enter(id);
  $("solo").onclick = () => {
    if ($("delay").valueAsNumber === 0) $("delay").value = PRACTICE_DELAY_MS;
    adjust();
    enter("solo");
  };
  $("code").onkeydown = event => { if (event.key === "Enter") enter("join"); };
  $("netcode").onchange = () => { if (mode === "solo") enter("solo"); };
  $("controls").oninput = adjust;
  $("leave").onclick = leave;
  $("copy").onclick = copyLink;
  $("link").onfocus = () => $("link").select();
  addEventListener("pointerup", ({ target }) => {
    if (mode !== null && target !== $("link")) setTimeout(() => document.activeElement.blur());
  });
  new ResizeObserver(() => paint(arena.shapes())).observe($("field"));
  addEventListener("keydown", onKey);
  addEventListener("keyup", onKey);
  addEventListener("blur", () => arena.releaseKeys());
}

// A link waits for a click, so that its visitor can choose a name. A reload does not.
function followLink() {
  const code = new URLSearchParams(location.search).get("room");
  if (!code) return showStatus("First to 15 points wins. Your gun aims itself, and a dash sends bolts back.");
  $("code").value = code;
  const seat = JSON.parse(tabStorage("getItem", "arena.seat"));
  if (seat?.code === code) {
    $("name").value = seat.name;
    $("direct").checked = seat.direct;
    return enter("join");
  }
  showStatus("You are invited to a room. Join it, or watch.");
  $("solo").classList.remove("primary");
  $("join").classList.add("primary");
  $("join").focus();
}

try {
  const go = new Go();
  const { instance } = await WebAssembly.instantiateStreaming(fetch("arena.wasm"), go.importObject);
  go.run(instance).then(() => {
    setMode(null);
    $("choices").disabled = true;
    showStatus("The game crashed. The console says why.", true);
  });
  $("choices").disabled = false;
  listen();
  adjust();
  followLink();
  requestAnimationFrame(frame);
} catch (error) {
  showStatus(`The game did not load: ${error.message}`, true);
}
