const SILENCE_MS = 3000;
const WORDS = {
  0: "The device does not answer. Check its power and the network.",
  401: "This phone is not paired. Scan the device's pairing code.",
  404: "That exam is not on the device. It may have been deleted.",
  507: "The device cannot use its storage.",
};

/** Rejects with an error that has the status, and a message for the operator. */
export async function call(method, path, body, patienceMs = 20_000) {
  const signal = AbortSignal.timeout(patienceMs);
  const response = await fetch(`api/${path}`, { method, body: JSON.stringify(body), signal }).catch(() => null);
  const result = await response?.json().catch(() => undefined);
  if (response?.ok && result !== undefined) return result;
  const status = response && !response.ok ? response.status : 0;
  const words = status === 409 ? sentence(result.error) : (WORDS[status] ?? "That did not work. Try again.");
  throw Object.assign(new Error(words), { status });
}

export const sentence = (text) => text && text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

/** Calls back with each status. The daemon speaks every second, so silence means that the link is lost. */
export function follow(onStatus, onLost, onWake) {
  let source, timer;
  function expect() {
    clearTimeout(timer);
    timer = setTimeout(() => (onLost(false), connect()), SILENCE_MS);
  }
  function connect() {
    source?.close();
    const mine = (source = new EventSource("api/events"));
    mine.onmessage = (event) => (expect(), onStatus(JSON.parse(event.data)));
    mine.onerror = () => {
      onLost(false);
      if (mine.readyState === mine.CLOSED) call("GET", "status").catch(({ status }) => status === 401 && onLost(true));
    };
    expect();
  }
  // A sleeping phone stops its timers, and must not wake to an old verdict.
  document.addEventListener("visibilitychange", () => document.hidden || (onWake(), connect()));
  connect();
}
