// Times, numbers and colours. An exam's times are in its own zone, as in its report, whatever the phone's is.

const iso = (exam, seconds) => new Date(1000 * (exam.started + seconds + 60 * exam.utc_offset_minutes)).toISOString();

export const clock = (exam, seconds) => iso(exam, seconds).slice(11, 16);
export const exactly = (exam, seconds) => iso(exam, seconds).slice(11, 19);
export const date = (exam) => `${iso(exam, 0).slice(0, 10)} ${clock(exam, 0)}`;

export function zone(minutes) {
  return `UTC${minutes < 0 ? "-" : "+"}${new Date(60_000 * Math.abs(minutes)).toISOString().slice(11, 16)}`;
}

/** Never rounded to a certainty. */
export function percent(probability) {
  if (probability < 0.001) return "<0.1%";
  return probability > 0.99 ? ">99%" : `${Number((100 * probability).toPrecision(2))}%`;
}

/** Such as "12 mL (8 to 17) on the left", or as much of it as is known. */
export function size({ volume_ml, volume_interval_ml, side }) {
  const interval = volume_interval_ml && `(${volume_interval_ml.map(Math.round).join(" to ")})`;
  return [volume_ml && `${Math.round(volume_ml)} mL`, interval, side && `on the ${side}`].filter(Boolean).join(" ");
}

/** Green is kept for a scan that finds nothing and rules a bleed out. "No change" never earns it. */
export function tone({ verdict, bleed_excluded, mode }) {
  return verdict === "none" && bleed_excluded && mode !== "change" ? "clear" : verdict;
}

export const FINDINGS = { bleed: "Change like a bleed", ischemia: "Change like ischemia", change: "Focal change" };
export const subject = (code, exam) => [code || "No code", exam ? `Exam ${exam}` : "New exam"].join(" · ");
