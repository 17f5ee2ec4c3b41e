// Shows what wasm/hud_js.go reports. Names and chat come from strangers, so all is set as text.

export const $ = id => document.getElementById(id);

export function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

// A new element whose children are elements, or strings as text.
export function make(tag, ...children) {
  const element = document.createElement(tag);
  element.append(...children);
  return element;
}

function tagOf(seat, inLobby) {
  if (!seat.Taken) return "";
  if (inLobby) return `${seat.Ship} · ${seat.Ready ? "ready" : "not ready"}`;
  return seat.Left ? "left" : seat.Away ? "away" : "";
}

function showSeats({ Seats: seats, Lobby, Hosting }) {
  const list = $("seats");
  if (list.children.length !== seats.length) {
    list.replaceChildren(...seats.map(() => $("seat").content.firstElementChild.cloneNode(true)));
  }
  seats.forEach((seat, i) => {
    const card = list.children[i], part = name => card.querySelector("." + name);
    card.style.setProperty("--color", seat.Color);
    card.style.setProperty("--progress", seat.Progress + "%");
    card.classList.toggle("self", seat.Self);
    card.classList.toggle("absent", seat.Away || !seat.Taken);
    card.classList.toggle("idle", Boolean(Lobby) || !seat.Taken || seat.Left);
    setText(part("name"), seat.Taken ? seat.Name : Lobby ? "waiting" : "open seat");
    setText(part("tag"), tagOf(seat, Lobby));
    part("tools").hidden = !(Lobby && Hosting && seat.Taken && !seat.Self);
    setText(part("wins"), seat.Wins ? "★" + seat.Wins : "");
    setText(part("score"), seat.Score);
    for (const [name, value] of [["health", seat.Health], ["shots", seat.Shots]]) {
      [...part(name).children].forEach((pip, n) => pip.classList.toggle("full", n < value));
    }
  });
}

function showFigures({ InMatch, Arbiter, PingMS, Net, Direct, Seats }) {
  const figure = (id, text, bad = false) => {
    setText($(id), InMatch ? text : "");
    $(id).classList.toggle("bad", bad);
  };
  const frames = n => n === 1 ? "1 frame" : `${n} frames`;
  const rivals = Seats.length - 1;
  figure("ping", Net.Ping ? `${PingMS} ms` : "", PingMS > 200);
  figure("rollbacks", `${Net.Rollbacks}/s`);
  figure("depth", frames(Net.Depth), Net.Depth > 6);
  figure("stalls", `${Net.Stalls}/s`, Net.Stalls > 0);
  const playing = Seats.some(seat => seat.Self); // a spectator is not told of late inputs
  figure("late", Arbiter && playing ? `${Net.Late}/s` : "", Net.Late > 0);
  figure("input-delay", frames(Net.InputDelay), Net.InputDelay > 3);
  figure("pauses", Net.Pauses);
  figure("verified", Net.Verified > 0 ? Net.Verified : "");
  figure("route", Arbiter ? "arbiter" : Direct === 0 ? "relay" : Direct === rivals ? "direct" : `${Direct}/${rivals} direct`);
}

function showLobby({ Lobby, Hosting, Rematch, Unfinished, Seats }) {
  const self = Seats.find(seat => seat.Self);
  $("lobby").hidden = !Lobby || !self;
  if ($("lobby").hidden) return;
  setText($("ready"), self.Ready ? "Not yet" : Rematch ? "Rematch" : "Ready");
  $("ready").classList.toggle("primary", !self.Ready);
  $("hosting").hidden = !Hosting;
  $("go-on").hidden = !Unfinished;
  $("start").hidden = Seats.every(seat => seat.Taken);
  for (const [id, value] of [["lobby-ship", self.Ship], ["lobby-seats", Seats.length]]) {
    if (document.activeElement !== $(id)) $(id).value = value;
  }
}

function showStanding({ Standing, Alone }) {
  const lines = [...Standing ?? [], ...Alone ? ["Nobody else is in the match."] : []];
  if ($("standing").textContent !== lines.join("")) $("standing").replaceChildren(...lines.map(line => make("li", line)));
  $("to-lobby").hidden = !Alone;
}

let shownLine = 0;

function showChat(lines) {
  const last = lines.at(-1)?.Number ?? 0;
  if (last === shownLine) return;
  shownLine = last;
  $("lines").replaceChildren(...lines.map(({ Name, Text, Color }) => {
    const name = make("bdi", Name);
    name.style.color = Color;
    return make("li", name, " ", make("bdi", Text));
  }));
  $("lines").scrollTop = $("lines").scrollHeight;
}

export const clearHUD = () => showHUD({ Done: true, Net: {} });

export function showHUD(hud) {
  hud.Seats ??= [];
  showSeats(hud);
  showFigures(hud);
  showLobby(hud);
  showStanding(hud);
  showChat(hud.Chat ?? []);
  $("pause").hidden = !hud.InMatch || hud.Done || !hud.Seats.some(seat => seat.Self);
  setText($("pause"), hud.Paused ? "Resume" : "Pause");
  setText($("notice"), hud.Done ? "" : hud.Notice);
  $("banner").hidden = !hud.Banner || hud.Done;
  if (hud.Banner) {
    setText($("title"), hud.Banner.Title);
    setText($("detail"), hud.Banner.Detail);
    $("title").style.color = hud.Banner.Color;
  }
}
