// Drawings made by the daemon. Views say which they want, and each is shown only for what it was fetched for.

import { amend, state, update } from "./state.js";

const REFRESH_MS = 1000;
const requests = {};
let wanted = {};

/** The image, if it has come. A new `of` hides the old one at once; a new `version` replaces it in good time. */
export function drawing(name, of, path, version = path) {
  if (of) wanted[name] = { of, path, version };
  return of && state.drawings[name]?.of === of && state.drawings[name].image;
}

/** After each draw. A drawing that has a holder on the page is made at the size of that holder. */
export function fetchDrawings() {
  for (const [name, { of, path, version }] of Object.entries(wanted)) {
    const holder = document.getElementById(`${name}-holder`);
    const url = holder ? `${path}?width=${pixels(holder.clientWidth)}&height=${pixels(holder.clientHeight)}` : path;
    const last = requests[name];
    if (last?.busy || (last?.of === of && (last.key === url + version || Date.now() - last.time < REFRESH_MS))) continue;
    load(name, (requests[name] = { of, key: url + version, time: Date.now(), busy: true }), url);
  }
  wanted = {};
}

const pixels = (length) => Math.min(Math.max(length, 100), 4000);

async function load(name, request, url) {
  const response = await fetch(`api/${url}`, { signal: AbortSignal.timeout(20_000) }).catch(() => null);
  const text = response?.ok && (await response.text().catch(() => null));
  request.busy = false;
  if (!response) request.key = null; // ask again
  const image = text && `data:image/svg+xml,${encodeURIComponent(text)}`;
  response ? amend("drawings", { [name]: { of: request.of, image } }) : update({});
}
