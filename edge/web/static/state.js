// Everything that the screen shows is in this one object. Change it only through `update`.

const recall = (name, fallback) => JSON.parse(sessionStorage.getItem(name)) ?? fallback;

export const state = {
  status: null, // the daemon's latest, or null while it may be out of date
  known: recall("known", null), // the latest ever: whose exam it was, and whether an alarm or monitoring was on
  link: "connecting", // or up, lost, unpaired
  route: {}, // view and exam, from the address
  sound: false,
  settling: false, // just after a tap, so that a second one does nothing
  failure: null, // why the last action did not work
  dialog: null,
  demo: { cases: [] },
  clockDeclined: recall("clockDeclined", false),
  drawings: {}, // by name: what each is of, and its image
  list: { search: "", exams: null, more: false, loading: false, scroll: 0, error: null },
  record: null, // the stored exam that is open
  drafts: recall("drafts", {}), // by exam: a note and code that are not saved yet
};

const KEPT = ["known", "clockDeclined", "drafts"]; // through a reload
let redraw;

export function update(changes) {
  Object.assign(state, changes);
  for (const name of KEPT) if (name in changes) sessionStorage.setItem(name, JSON.stringify(state[name]));
  redraw();
}

export const amend = (part, changes) => update({ [part]: { ...state[part], ...changes } });
export const onUpdate = (callback) => (redraw = callback);

/** After a restart, the page opens where monitoring can go on. */
export const view = () => state.route.view ?? (state.known?.monitor?.seconds ? "monitor" : "scan");
export const outOfSight = () => ["lost", "unpaired"].includes(state.link) && Boolean(state.known?.watching);
