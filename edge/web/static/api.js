const SILENCE_MS = 3000;

/** Rejects with the daemon's own words. */
export async function call(method, path, body) {
  const response = await fetch(`api/${path}`, { method, body: JSON.stringify(body) });
  const result = await response.json();
  if (!response.ok) throw new Error(result.error);
  return result;
}

/** Calls back with each status, and with null whenever the daemon, which speaks every second, falls silent. */
export function follow(onStatus) {
  let source, timer;
  function expect(milliseconds) {
    clearTimeout(timer);
    timer = setTimeout(() => (onStatus(null), connect()), milliseconds);
  }
  function connect() {
    source?.close();
    source = new EventSource("api/events");
    source.onmessage = (event) => (expect(SILENCE_MS), onStatus(JSON.parse(event.data)));
    source.onerror = () => onStatus(null);
    expect(SILENCE_MS);
  }
  // A sleeping phone stops its timers, and must not wake to an old verdict.
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden) onStatus(undefined), connect();
  });
  connect();
}
