// What a player asks of the room: the lobby's controls and the chat.

import { $ } from "./hud.js";

// Returns an error's text, or null.
export const act = request => arena.act(JSON.stringify(request));

const ownSeat = () => JSON.parse(arena.hud())?.Seats?.find(seat => seat.Self);

let readyWhenBack = false;

// A hidden tab cannot play, so a match waits until its player looks again.
function onVisibility() {
  if (document.hidden) {
    readyWhenBack = Boolean(ownSeat()?.Ready);
    if (readyWhenBack) act({ do: "unready" });
  } else if (readyWhenBack) {
    readyWhenBack = false;
    act({ do: "ready" });
  }
}

export function listenInRoom() {
  $("ready").onclick = () => act({ do: ownSeat()?.Ready ? "unready" : "ready" });
  $("start").onclick = () => act({ do: "start" });
  $("go-on").onclick = () => act({ do: "go-on" });
  $("pause").onclick = ({ target }) => { act({ do: "pause" }); target.blur(); };
  $("to-lobby").onclick = () => act({ do: "lobby" });
  $("lobby-seats").onchange = () => act({ do: "seats", number: Number($("lobby-seats").value) });
  $("lobby").onchange = ({ target }) => target.blur();
  $("seats").onclick = ({ target }) => {
    if (target.matches(".kick, .ban")) act({ do: target.className, number: [...$("seats").children].indexOf(target.closest("li")) });
  };
  $("draft").onfocus = () => arena.releaseKeys();
  $("say").onsubmit = event => {
    event.preventDefault();
    if (act({ do: "say", text: $("draft").value })) return; // it stays, to be sent again
    $("draft").value = "";
    if ($("lobby").hidden) $("draft").blur(); // the keys fly the ship again
  };
  // The page's own unloading hides it too, and a reload should find the seat as it was.
  let unloading = false;
  addEventListener("pagehide", () => { unloading = true; });
  addEventListener("pageshow", () => { unloading = false; });
  document.addEventListener("visibilitychange", () => unloading || onVisibility());
}
