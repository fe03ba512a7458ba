// The beep. A browser allows sound only after a touch, so the page says when it has none.

import { outOfSight, state, update } from "./state.js";

export function startSound() {
  const audio = new AudioContext();
  audio.onstatechange = () => update({ sound: audio.state === "running" });
  audio.onstatechange();
  for (const kind of ["click", "keyup"]) addEventListener(kind, () => audio.resume(), { capture: true });
  setInterval(() => (state.known?.alarm || outOfSight()) && state.sound && beep(audio), 1000);
}

function beep(audio) {
  const tone = new OscillatorNode(audio, { frequency: 880 });
  tone.connect(new GainNode(audio, { gain: 0.3 })).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + 0.25);
}
