// Shows what wasm/hud_js.go reports. Names come from strangers, so all is set as text.

export const $ = id => document.getElementById(id);

export function setText(element, text) {
  if (element.textContent !== String(text)) element.textContent = text;
}

function showSeats(seats) {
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
    setText(part("name"), seat.Taken ? seat.Name : "waiting");
    setText(part("wins"), seat.Wins ? "★" + seat.Wins : "");
    setText(part("score"), seat.Score);
    for (const [name, value] of [["health", seat.Health], ["shots", seat.Shots]]) {
      [...part(name).children].forEach((pip, n) => pip.classList.toggle("full", n < value));
    }
  });
}

function showFigures({ InMatch, PingMS, Net, Seats }) {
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
  figure("input-delay", frames(Net.InputDelay), Net.InputDelay > 3);
  figure("pauses", Net.Pauses);
  figure("verified", Net.Verified > 0 ? Net.Verified : "");
  figure("route", Net.Direct === 0 ? "relay" : Net.Direct === rivals ? "direct" : `${Net.Direct}/${rivals} direct`);
}

export function showHUD(hud) {
  showSeats(hud.Seats ?? []);
  showFigures({ ...hud, Seats: hud.Seats ?? [] });
  setText($("notice"), hud.Done ? "" : hud.Notice);
  $("banner").hidden = !hud.Banner || hud.Done;
  if (hud.Banner) {
    setText($("title"), hud.Banner.Title);
    setText($("detail"), hud.Banner.Detail);
    $("title").style.color = hud.Banner.Color;
  }
}
