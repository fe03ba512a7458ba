// The head diagram: each electrode's contact, and the progress of a scan.

import { $, element, show, write } from "./dom.js";

const RADIUS = 100;
const FAULTS = { open: "Loose", dead: "No signal", swapped: "Swapped" };
let drawn = "";

const isFaulty = (electrode) => electrode.state in FAULTS;

/** Such as "Loose: electrode 5.", or nothing. */
export function faults(status) {
  const sentences = Object.entries(FAULTS).map(([fault, name]) => {
    const numbers = status.electrodes.filter(({ state }) => state === fault).map(({ number }) => number);
    return numbers.length ? `${name}: electrode${numbers.length > 1 ? "s" : ""} ${numbers.join(", ")}.` : "";
  });
  return sentences.filter(Boolean).join(" ");
}

export function drawHead(status, pictured) {
  const electrodes = status?.electrodes ?? [];
  drawElectrodes(electrodes);
  const gathering = ["scan", "baseline", "monitor"].includes(status?.activity) && status.flowing && !pictured;
  show("#progress", gathering);
  if (gathering) $("#progress").style.strokeDasharray = `${status.progress / status.window} 1`;
  const good = electrodes.filter(({ state }) => state === "good").length;
  let words = ["", ""];
  if (gathering) words = [`${status.progress} of ${status.window}`, "frames"];
  else if (electrodes.length && !pictured) words = [`${good} of ${electrodes.length}`, "contacts good"];
  else if (status?.activity === "idle") words = ["", "Current is off"];
  write("#centre", words[0]);
  write("#centre-detail", words[1]);
}

function drawElectrodes(electrodes) {
  if (drawn === JSON.stringify(electrodes)) return;
  drawn = JSON.stringify(electrodes);
  const size = Math.min(1, 27 / electrodes.length);
  const faultsOnTop = [...electrodes].sort((a, b) => isFaulty(a) - isFaulty(b));
  const marks = faultsOnTop.map((electrode) => {
    const turn = (2 * Math.PI * electrode.position) / electrodes.length;
    const attributes = {
      class: isFaulty(electrode) ? "faulty" : electrode.state,
      transform: `translate(${-RADIUS * Math.sin(turn)} ${-RADIUS * Math.cos(turn)}) scale(${size})`,
    };
    return element("g", attributes, element("rect", {}), element("text", {}, electrode.number));
  });
  $("#electrodes").replaceChildren(...marks);
}
