// The menu, the controls and the loop. The game is in Go: see wasm/main_js.go.

import { $, clearHUD, make, setText, showHUD } from "./hud.js";
import { paint } from "./paint.js";
import { act, listenInRoom } from "./room.js";
import { listenToTouch, showTouch } from "./touch.js";

const HUD_INTERVAL_MS = 80;
const PRACTICE_DELAY_MS = 120;
const relay = new URL("relay", location).href.replace(/^http/, "ws");
const netcodes = [...$("netcode").elements];

let mode = null; // solo, host, quick, join or watch; null in the menu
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
  $("next").hidden = true;
  setText($("status"), text);
  $("status").classList.toggle("error", isError);
}

function enter(newMode) {
  const options = {
    mode: newMode, relay, name: $("name").value.trim(), players: Number($("players").value),
    netcode: netcodes.find(choice => choice.checked).value, ship: $("ship").value, rounds: Number($("rounds").value),
    arbiter: $("arbiter").checked, public: newMode === "host" && $("public").checked,
  };
  if (newMode === "solo") options.name ||= "YOU";
  else options.direct = $("direct").checked;
  if (newMode === "join" || newMode === "watch") options.code = $("code").value.trim();
  const error = arena.open(JSON.stringify(options));
  if (error) return backToMenu({ Error: error[0].toUpperCase() + error.slice(1) + "." });
  setMode(newMode);
  document.activeElement.blur(); // or Space would press the button again
}

function setMode(newMode) {
  mode = newMode;
  leaving = false;
  $("menu").hidden = mode !== null;
  $("leave").hidden = mode === null;
  $("netcode").disabled = $("arbiter").disabled = mode !== null && mode !== "solo";
  $("chat").hidden = mode === null || mode === "solo";
  $("rooms").replaceChildren();
  clearHUD();
  showTouch(false);
  // A link and its seat are kept while connecting, so that another reload still finds them.
  if (mode === "join" || mode === "watch") room = "";
  else setRoom("");
}

// The address bar holds the link to share. With the ticket, it also lets a reload rejoin.
function setRoom(code) {
  room = code;
  history.replaceState(null, "", code ? "?room=" + code : location.pathname);
  if (code) {
    const seat = { code, watching: mode === "watch", name: $("name").value, ship: $("ship").value, direct: $("direct").checked };
    tabStorage("setItem", "arena.seat", JSON.stringify(seat));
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

function backToMenu({ Error, Next, Cause, Result, Code, InMatch }) {
  // Trying again means the same room, whose ticket may still hold the seat.
  const again = room && mode !== "watch" ? "join" : mode;
  if (room) $("code").value = Code || room;
  arena.close();
  setMode(null);
  showStatus(Error || Result || (InMatch ? "The match is over." : "You have left the room."), Boolean(Error));
  if (Cause) console.warn(Cause);
  if (!Next) return;
  setText($("next"), { again: "Try again", watch: "Watch instead", quick: "Find other players" }[Next]);
  $("next").onclick = () => enter(Next === "again" ? again : Next);
  $("next").hidden = false;
}

function showRooms(json) {
  const rooms = JSON.parse(json);
  if (!rooms?.length) return $("rooms").replaceChildren(make("li", rooms ? "No public room has a free seat." : "The server did not give a list."));
  $("rooms").replaceChildren(...rooms.map(({ Code, Host, Free, Players, Started }) => {
    const join = make("button", "Join");
    join.onclick = () => {
      $("code").value = Code;
      enter("join");
    };
    return make("li", make("bdi", Host || "P1"), make("span", `${Free} of ${Players} seats free${Started ? ", playing" : ""}`), join);
  }));
}

function adjust() {
  const delayMS = $("delay").valueAsNumber, lossPercent = $("loss").valueAsNumber;
  setText($("delay-value"), `${delayMS} ms`);
  setText($("loss-value"), `${lossPercent} %`);
  const error = arena.adjust(JSON.stringify({
    delayMS, lossPercent, dropouts: $("dropouts").value, autopilot: $("autopilot").checked, smooth: $("smooth").checked,
  }));
  if (error) showStatus(error, true);
}

// A hidden tab gets no frames, so it sends no input and, without an arbiter, the other players pause.
function frame(now) {
  requestAnimationFrame(frame);
  if (mode === null) return;
  if (arena.frame(now)) paint(arena.shapes());
  if (now - hudShownAt < HUD_INTERVAL_MS) return;
  hudShownAt = now;
  const hud = JSON.parse(arena.hud());
  showHUD(hud);
  $("invite").hidden = !hud.Lobby || mode === "solo";
  showTouch(hud.InMatch && hud.Seats.some(seat => seat.Self));
  if (hud.Done) {
    backToMenu(hud);
  } else if (mode !== "solo" && hud.Code && hud.Code !== room) {
    setRoom(hud.Code);
    for (const choice of netcodes) choice.checked = choice.value === hud.Netcode;
    $("arbiter").checked = hud.Arbiter;
  }
}

function onKey(event) {
  const down = event.type === "keydown";
  if (mode === null || down && (event.ctrlKey || event.metaKey || event.altKey)) return;
  if (event.target === $("draft") && down) {
    if (event.code === "Escape") $("draft").blur();
  } else if (event.code === "KeyT" && down && !$("chat").hidden) {
    event.preventDefault();
    $("draft").focus();
  } else if (event.code === "Escape" && down && !event.repeat) leave();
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
  for (const id of ["host", "quick", "join", "watch"]) $(id).onclick = () => enter(id);
  $("solo").onclick = () => {
    if ($("delay").valueAsNumber === 0) $("delay").value = PRACTICE_DELAY_MS;
    adjust();
    enter("solo");
  };
  $("code").onkeydown = event => { if (event.key === "Enter") enter("join"); };
  $("netcode").onchange = $("arbiter").onchange = () => { if (mode === "solo") enter("solo"); };
  $("browse").onclick = () => arena.list(relay, showRooms);
  $("lobby-ship").onchange = () => {
    $("ship").value = $("lobby-ship").value;
    act({ do: "ship", ship: $("ship").value });
  };
  $("controls").oninput = adjust;
  $("dropouts").onchange = () => {
    adjust();
    $("dropouts").blur(); // or the arrows would change it
  };
  $("leave").onclick = leave;
  $("copy").onclick = copyLink;
  $("link").onfocus = () => $("link").select();
  addEventListener("pointerup", ({ target }) => {
    if (mode !== null && !target.closest("#link, #draft, select")) setTimeout(() => document.activeElement.blur());
  });
  new ResizeObserver(() => paint(arena.shapes())).observe($("field"));
  addEventListener("keydown", onKey);
  addEventListener("keyup", onKey);
  addEventListener("blur", () => arena.releaseKeys());
  listenInRoom();
  listenToTouch();
}

// A link waits for a click, so that its visitor can choose a name. A reload does not.
function followLink() {
  const code = new URLSearchParams(location.search).get("room");
  if (!code) return showStatus("First to 15 points wins a round. Your gun aims itself, and a dash sends bolts back.");
  $("code").value = code;
  const seat = JSON.parse(tabStorage("getItem", "arena.seat"));
  if (seat?.code === code) {
    $("name").value = seat.name;
    $("ship").value = seat.ship ?? "orb";
    $("direct").checked = seat.direct;
    return enter(seat.watching ? "watch" : "join");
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
