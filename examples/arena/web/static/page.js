// The menu, the controls and the loop. The game is in Go: see wasm/main_js.go.

import { adjust, netcode, setControls, showNetcode } from "./controls.js";
import { $, clearHUD, make, setText, showHUD } from "./hud.js";
import { recall, remember } from "./memory.js";
import { paint } from "./paint.js";
import { act, listenInRoom } from "./room.js";
import { listenToTouch, showTouch } from "./touch.js";

const HUD_INTERVAL_MS = 80;
const relay = new URL("relay", location).href.replace(/^http/, "ws");

let mode = null; // solo, host, quick, world, join, rejoin or watch; null in the menu
let room = "", leaving = false, inMatch = false, inLobby = false, hudShownAt = 0;

const byCode = way => ["join", "rejoin", "watch"].includes(way);

function showStatus(text, isError = false) {
  $("next").hidden = true;
  setText($("status"), text);
  $("status").classList.toggle("error", isError);
  $("status").scrollIntoView({ block: "nearest" });
}

function enter(newMode) {
  const code = byCode(newMode) ? $("code").value.trim() : "";
  showStatus("Connecting"); // in place of the last failure
  const choices = { name: $("name").value.trim(), ship: $("ship").value, direct: $("direct").checked };
  const options = {
    ...choices, mode: newMode, relay, code, past: recall(code).past, players: Number($("players").value), rounds: Number($("rounds").value),
    netcode: netcode(), arbiter: $("arbiter").checked, public: newMode === "host" && $("public").checked,
  };
  if (newMode === "solo") Object.assign(options, { name: choices.name || "YOU", direct: false });
  setControls(newMode);
  adjust();
  const error = arena.open(JSON.stringify(options));
  if (error) return backToMenu({ Error: error[0].toUpperCase() + error.slice(1) + "." });
  setMode(newMode);
  document.activeElement.blur(); // or Space would press the button again
}

function setMode(newMode) {
  mode = newMode;
  leaving = inMatch = inLobby = false;
  $("confirm").hidden = true;
  $("menu").hidden = mode !== null;
  $("leave").hidden = mode === null;
  $("chat").hidden = mode === null || mode === "solo";
  $("rooms").replaceChildren();
  clearHUD();
  showTouch(false);
  scrollTo(0, 0);
  // A link and its seat are kept while connecting, so that another reload still finds them.
  if (byCode(mode)) room = "";
  else setRoom("");
}

// The address bar holds the link to share. With the ticket, it also lets a reload rejoin.
function setRoom(code) {
  room = code;
  history.replaceState(null, "", code ? "?room=" + code : location.pathname);
  $("room").hidden = !code;
  $("link").value = location.href;
  setText($("room-code"), code);
  setText($("copy"), "Copy link");
  setText($("command"), `go run ./examples/arena join --relay ${relay} --code ${code}`);
}

// The first request leaves in good order, and the second at once.
function leave() {
  if (leaving) return backToMenu({ InMatch: inMatch });
  $("confirm").hidden = true;
  leaving = true;
  arena.quit();
}

function backToMenu({ Error, Next, Cause, Result, Code, InMatch, Seatless }) {
  // Trying again means the same room, whose ticket may still hold the seat.
  const again = mode === "rejoin" || room && mode !== "watch" ? "join" : mode;
  if (room) $("code").value = Code || room;
  const ending = leaving ? `You have left the ${InMatch ? "match" : "room"}.` : "The match is over.";
  arena.close();
  setMode(null);
  setControls(null);
  adjust();
  if (Seatless) return invite();
  showStatus(Error || Result || ending, Boolean(Error));
  if (Cause) console.warn(Cause);
  if (!Next) return;
  setText($("next"), { again: "Try again", watch: "Watch instead", quick: "Find other players" }[Next]);
  $("next").onclick = () => enter(Next === "again" ? again : Next);
  $("next").hidden = false;
}

function showRooms(json) {
  const rooms = JSON.parse(json);
  if (!rooms?.length) return $("rooms").replaceChildren(make("li", rooms ? "No public room has a free seat." : "The server did not give a list."));
  $("rooms").replaceChildren(...rooms.map(({ Code, HostName, Free, Players, Started }) => {
    const join = make("button", "Join");
    join.onclick = () => {
      $("code").value = Code;
      enter("join");
    };
    return make("li", make("bdi", HostName || "Player 1"), make("span", `${Free} of ${Players} seats free${Started ? ", playing" : ""}`), join);
  }));
}

// A hidden tab gets no frames, so it sends no input and, without an arbiter, the other players wait.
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
  if ((hud.InMatch && !inMatch || inLobby && !hud.Lobby) && mode !== "watch") document.activeElement.blur(); // the keys now fly the ship
  inMatch = hud.InMatch;
  inLobby = hud.Lobby;
  if (hud.Done) return backToMenu(hud);
  if (mode === "solo" || !hud.Code) return;
  remember(hud.Code, { past: hud.Past, direct: $("direct").checked }, mode === "watch");
  if (hud.Code !== room) {
    setRoom(hud.Code);
    showNetcode(hud.Netcode, hud.Arbiter);
  }
}

// Esc also closes the chat, so no number of them gives up a seat.
function onEscape() {
  if (mode === "solo" || leaving) leave();
  else $("confirm").hidden = !$("confirm").hidden;
}

function onKey(event) {
  const down = event.type === "keydown";
  if (mode === null || down && (event.ctrlKey || event.metaKey || event.altKey)) return;
  if (event.target === $("draft") && down) {
    if (event.code === "Escape") $("draft").blur();
  } else if (event.code === "KeyT" && down && !$("chat").hidden) {
    event.preventDefault();
    $("draft").focus();
  } else if (event.code === "KeyP" && down && !event.repeat && event.target === document.body) act({ do: "pause" });
  else if (event.code === "Escape" && down && !event.repeat) onEscape();
  else if (event.key?.toLowerCase() === "y" && down && !$("confirm").hidden) leave();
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
  for (const id of ["solo", "host", "quick", "world", "join", "watch"]) $(id).onclick = () => enter(id);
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
  $("leave").onclick = $("confirm-leave").onclick = leave;
  $("stay").onclick = onEscape;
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

// One who has a seat in a link's room goes back to it.
function followLink() {
  const code = new URLSearchParams(location.search).get("room");
  if (!code) return showStatus("First to 15 points wins a round. Your gun aims itself, and a dash sends bolts back.");
  const { direct, watching } = recall(code);
  $("code").value = code;
  if (direct === undefined) return invite();
  $("direct").checked = direct;
  enter(watching ? "watch" : "rejoin");
}

// Anybody else is asked for a click, and so can choose a name.
function invite() {
  history.replaceState(null, "", "?room=" + encodeURIComponent($("code").value));
  $("direct").checked = false;
  showStatus("You are invited to a room. Join it, or watch.");
  $("solo").classList.remove("primary");
  $("join").classList.add("primary");
  $("joining").classList.add("invited");
  $("join").focus({ preventScroll: true });
}

try {
  const go = new Go();
  const { instance } = await WebAssembly.instantiateStreaming(fetch("arena.wasm"), go.importObject);
  go.run(instance).then(() => {
    setMode(null);
    $("choices").disabled = true;
    showStatus("The game crashed. The console says why.", true);
  });
  listen();
  adjust();
  $("choices").disabled = false;
  followLink();
  requestAnimationFrame(frame);
} catch (error) {
  showStatus(`The game did not load: ${error.message}`, true);
}
