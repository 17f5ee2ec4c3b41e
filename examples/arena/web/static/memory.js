// What the page shows again when it comes back to a room: the chat, the last winner and direct play.
// The seat itself is package play's to keep.

const PREFIX = "arena.room.";
const LIFE_MS = 24 * 60 * 60 * 1000; // a relay closes a room after a day

// A browser may refuse storage, and then play goes on without it.
function guarded(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

const read = (storage, key) => guarded(() => JSON.parse(globalThis[storage].getItem(key)));

let written = "";

// This tab's own record outlasts a reload. The one that all tabs share outlasts the tab.
export function remember(code, record, watching) {
  const text = JSON.stringify({ ...record, code, watching });
  if (text === written) return;
  written = text;
  guarded(() => sessionStorage.setItem(PREFIX + code, text));
  guarded(() => localStorage.setItem(PREFIX + code, JSON.stringify({ ...record, at: Date.now() })));
}

export const recall = code => read("sessionStorage", PREFIX + code) ?? read("localStorage", PREFIX + code) ?? {};

for (const key of guarded(() => Object.keys(localStorage)) ?? []) {
  if (key.startsWith(PREFIX) && !(Date.now() - read("localStorage", key)?.at < LIFE_MS)) localStorage.removeItem(key);
}
