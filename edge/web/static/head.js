// The head from above: each electrode's contact, the progress of a scan, and the picture.

import { h } from "./dom.js";

const RADIUS = 100;
const FAULTS = { open: "Loose", dead: "No signal", swapped: "Swapped" };
const FRAME = { x: -140, y: -140, width: 280, height: 265 };

const isFaulty = (electrode) => electrode.state in FAULTS;
const named = ({ number, name }) => (name ? `${number} (${name})` : number);

/** Such as "Loose: electrode 5.", or nothing. */
export function faults(status) {
  const sentences = Object.entries(FAULTS).map(([fault, words]) => {
    const names = status.electrodes.filter(({ state }) => state === fault).map(named);
    if (names.length > 8) return `${words}: ${names.length} electrodes.`;
    return names.length && `${words}: electrode${names.length > 1 ? "s" : ""} ${names.join(", ")}.`;
  });
  return sentences.filter(Boolean).join(" ");
}

export function head(status, picture) {
  const electrodes = status?.electrodes ?? [];
  const gathering = ["scan", "baseline"].includes(status?.activity) && status.flowing;
  const good = electrodes.filter(({ state }) => state === "good").length;
  let words = [];
  if (gathering) words = [`${status.progress} of ${status.window}`, "frames"];
  else if (electrodes.length && !picture) words = [`${good} of ${electrodes.length}`, "contacts good"];
  else if (status?.activity === "idle") words = ["", "Current is off"];
  const crowded = status?.worn === "cap" && electrodes.length > 0; // its centre holds electrodes
  const faultsOnTop = [...electrodes].sort((a, b) => isFaulty(a) - isFaulty(b));
  return h("svg#head", { viewBox: Object.values(FRAME).join(" "), role: "img", "aria-label": `The head from above. ${words.join(" ")}` },
    picture ? h("image#picture", { ...FRAME, href: picture }) : h("image", { ...FRAME, href: "api/head.svg" }),
    gathering && h("circle#progress", { r: crowded ? 114 : 68, pathLength: 1, transform: "rotate(-90)", "stroke-dasharray": `${status.progress / status.window} 1` }),
    h("g", { transform: crowded && "translate(-96 -124)" }, h("text#centre", { y: 2 }, words[0]), h("text#centre-detail", { y: crowded ? 16 : 20 }, words[1])),
    h("g#electrodes", null, faultsOnTop.map((electrode) => mark(electrode, electrodes.length, crowded))));
}

function mark(electrode, count, crowded) {
  const scale = Math.min(1, crowded ? 6 / Math.sqrt(count) : 32 / count);
  const transform = `translate(${RADIUS * electrode.x} ${-RADIUS * electrode.y}) scale(${scale})`;
  return h("g", { class: isFaulty(electrode) ? "faulty" : electrode.state, transform }, h("rect"), h("text", null, electrode.number));
}
