// Keeps this tab's seat in localStorage, so that it outlives a reload, a closed tab and a crash.
// Each page writes a record of its own, and takes over another's only once that page is gone.

const PREFIX = "arena.seat.";
const LIFE_MS = 24 * 60 * 60 * 1000; // a relay closes a room after a day
const key = PREFIX + crypto.getRandomValues(new Uint32Array(2)).join("-");

let mine = {};

// A browser may refuse storage, and then play goes on without it.
function guarded(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

// Adds to the record, which is stored while it has a ticket.
export function keep(fields) {
  const before = JSON.stringify(mine);
  Object.assign(mine, fields);
  if (!mine.ticket || JSON.stringify(mine) === before) return;
  guarded(() => localStorage.setItem(key, JSON.stringify({ ...mine, at: Date.now() })));
  guarded(() => sessionStorage.setItem("arena.last", key));
}

export function forget() {
  mine = {};
  guarded(() => localStorage.removeItem(key));
}

// The records of pages that are gone. This tab's own from before a reload comes first.
async function orphans() {
  const locks = await navigator.locks?.query().catch(() => null);
  const last = guarded(() => sessionStorage.getItem("arena.last"));
  const found = [];
  for (const name of guarded(() => Object.keys(localStorage)) ?? []) {
    if (!name.startsWith(PREFIX) || name === key) continue;
    const record = guarded(() => JSON.parse(localStorage.getItem(name)));
    if (!(Date.now() - record?.at < LIFE_MS)) localStorage.removeItem(name);
    else if (record.closed || locks?.held.every(lock => lock.name !== name)) found.push({ name, record });
  }
  return found.sort((a, b) => (b.name === last) - (a.name === last) || b.record.at - a.record.at);
}

// Returns the record of a seat that is ours to take back, or null. Without watching, either kind will do.
export async function reclaim(code, watching) {
  const fits = record => record.code === code && record.watching === (watching ?? record.watching);
  if (mine.ticket && fits(mine)) return mine;
  const orphan = (await orphans()).find(({ record }) => fits(record));
  if (!orphan) return null;
  localStorage.removeItem(orphan.name);
  forget();
  keep({ ...orphan.record, closed: false });
  return mine;
}

// For wasm/ticket_js.go.
globalThis.seatTicket = { load: () => mine.ticket ?? null, save: (ticket, code) => keep({ ticket, code }), forget };

// A page that closes says so. One that crashes lets go of its lock, though only https and loopback have locks.
addEventListener("pagehide", () => keep({ closed: true }));
addEventListener("pageshow", () => keep({ closed: false }));
if (navigator.locks) await new Promise(held => navigator.locks.request(key, () => new Promise(() => held())).catch(held));
