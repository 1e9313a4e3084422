// Saves what is typed into a sheet, and draws the answer around it.
// A sheet goes on saving after it has left the page, so selecting another activity loses nothing.
import { morph } from "../morph.js";
import * as outbox from "./outbox.js";

const PAUSE_MS = 700;
const LONGEST_CLICK_MS = 400;
const NOT_SAVED = { text: "This is not saved. Edit it again to try once more." };
const states = new WeakMap();
const typedIn = new Set(); // the sheets with edits that no answer has settled
const refused = new Map(); // what could not be saved, by subject and input, until it is mended
let underway = 0;
export let answers = 0;

export const inputs = (sheet) => [...sheet.querySelectorAll("[data-drawn]")];
const inputNamed = (sheet, name) => inputs(sheet).find((input) => input.name === name);
export const textOf = (input) => (input.type === "checkbox" ? String(input.checked) : input.value);
const tell = (type, detail) => document.body.dispatchEvent(new CustomEvent(type, { bubbles: true, detail }));
const keyOf = (sheet, name) => `${sheet.dataset.sheet} ${name}`;

function stateOf(sheet) {
  if (!states.has(sheet)) states.set(sheet, { edits: new Map(), timer: 0, isQueued: false });
  return states.get(sheet);
}

// While it is being typed, half a name is no name, and an empty box is about to be filled again.
export function edit(input, text, { isFinished }) {
  const sheet = input.closest("[data-sheet]");
  const { edits, timer } = stateOf(sheet);
  const earlier = edits.get(input.name) ?? refused.get(keyOf(sheet, input.name));
  const isReady = isFinished || (text !== "" && !("whole" in input.dataset));
  edits.set(input.name, { text, drawn: earlier?.drawn ?? input.dataset.drawn, isReady });
  refused.delete(keyOf(sheet, input.name));
  typedIn.add(sheet);
  clearTimeout(timer);
  if (isFinished) flush(sheet);
  else stateOf(sheet).timer = setTimeout(flush, PAUSE_MS, sheet);
}

export function finish(input) {
  const sheet = input.closest("[data-sheet]");
  const typed = stateOf(sheet).edits.get(input.name);
  if (!typed) return;
  typed.isReady = true;
  flush(sheet);
}

export const isSaving = () => underway > 0;
export const hasUnsaved = () => underway > 0 || typedIn.size > 0;
export const hasRefused = (sheet) => inputs(sheet).some((input) => refused.has(keyOf(sheet, input.name)));
export const hasAnyRefused = () => refused.size > 0;

// Gives up what was refused in the inputs whose names have this beginning.
export function forget(subject, beginning = "") {
  for (const key of [...refused.keys()]) if (key.startsWith(`${subject} ${beginning}`)) refused.delete(key);
}

export const giveUp = (input) => refused.delete(keyOf(input.closest("[data-sheet]"), input.name));

// Resolves when all is saved. What is still being typed is left alone, unless `all` is asked for.
export function saved({ all = false } = {}) {
  for (const sheet of typedIn) {
    for (const [name, typed] of stateOf(sheet).edits) {
      typed.isReady ||= all || inputNamed(sheet, name) !== document.activeElement;
    }
    flush(sheet);
  }
  return outbox.settled();
}

const due = (sheet) => [...stateOf(sheet).edits].filter(([, typed]) => typed.isReady && !typed.isSent);

function flush(sheet) {
  if (due(sheet).length && !stateOf(sheet).isQueued) send(sheet);
}

// All is read when the request leaves, since an earlier answer may have changed it.
export function send(sheet, pressed = () => ({})) {
  const state = stateOf(sheet);
  let sent;
  function values() {
    state.isQueued = false;
    sent = new Map(due(sheet));
    const carried = sheet.querySelector("[name=state]");
    const body = { saving: "", activity: sheet.dataset.activity ?? "", ...(carried && { state: carried.value }), ...pressed() };
    for (const [name, typed] of sent) {
      typed.isSent = true;
      Object.assign(body, { [name]: typed.text, [`drawn:${name}`]: typed.drawn });
    }
    answering = sheet;
    return body;
  }
  state.isQueued = true;
  underway++;
  return outbox.send(sheet.dataset.url, values, async (html) => {
    answering = null;
    await released;
    underway--;
    answers++;
    receive(sheet, sent, html);
    if (!state.edits.size) typedIn.delete(sheet);
  });
}

// Leaving a box saves it. If the answer moved the button that is being pressed, the click would miss.
let released = null;
addEventListener("pointerdown", () => {
  released = new Promise((done) => {
    addEventListener("click", () => setTimeout(done), { once: true, capture: true });
    setTimeout(done, LONGEST_CLICK_MS);
  });
});

// The answer to a rename selects the activity, but the user may have gone on to another.
let answering = null;
addEventListener("drafted", ({ detail }) => answering && (answering.isLeaving || !answering.isConnected) && (detail.select = null), true);

export function sheetIn(html, id) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content.getElementById(id);
}

function receive(sheet, sent, html) {
  const { edits } = stateOf(sheet);
  const next = html && sheetIn(html, sheet.id);
  const refusals = next ? JSON.parse(next.dataset.refusals) : Object.fromEntries([...sent.keys()].map((name) => [name, NOT_SAVED]));
  for (const [name, typed] of sent) if (edits.get(name) === typed) edits.delete(name);
  // What was typed meanwhile builds on this answer, unless someone else has changed that field.
  const drawnNow = (name, typed) => {
    const now = next && inputNamed(next, name)?.dataset.drawn;
    const isOwn = sent.has(name) && (!refusals[name] || refusals[name].stale);
    return now && (isOwn || now.split(".")[0] === typed.drawn.split(".")[0]) ? now : typed.drawn;
  };
  for (const [name, typed] of edits) typed.drawn = drawnNow(name, typed);
  // After a rename, the sheet has another subject. After a deletion, what was typed has no place.
  const isSame = next && Boolean(next.dataset.activity) === Boolean(sheet.dataset.activity);
  for (const [name, { text }] of Object.entries(refusals)) {
    const typed = sent.get(name);
    const hasPlace = typed && inputNamed(next || sheet, name) && (isSame || !next);
    if (hasPlace && !edits.has(name)) refused.set(keyOf(next || sheet, name), { text: typed.text, drawn: drawnNow(name, typed), why: text });
    if (next && !(hasPlace && sheet.isConnected && !sheet.isLeaving)) tell("toast", { level: "error", text });
  }
  if (!next) return restore(sheet);
  if (!isSame) edits.clear();
  redraw(sheet, next, sent);
}

export function redraw(sheet, next, sent = new Map()) {
  const focused = sheet.contains(document.activeElement) ? document.activeElement : null;
  const { drawn, type } = { ...focused?.dataset, type: focused?.type };
  const [typed, start, end] = [focused?.value, focused?.selectionStart, focused?.selectionEnd];
  const unfolded = [...next.querySelectorAll("details[open]")].map((fold) => fold.id);
  morph(sheet, next);
  htmx.process(sheet);
  for (const fold of sheet.querySelectorAll("details")) fold.open ||= unfolded.includes(fold.id);
  for (const input of inputs(sheet)) {
    // The box that is being typed in keeps its text, though the server may spell it otherwise.
    const isTyping = input === focused && input.type === type && typeof start === "number";
    if (isTyping && (sent.get(input.name)?.text === typed || input.dataset.drawn === drawn)) keep(input, typed);
    else show(input);
  }
  restore(sheet);
  if (!focused || document.activeElement === focused) return;
  const successor = focused.id && document.getElementById(focused.id);
  successor?.focus();
  if (typeof start === "number" && typeof successor?.selectionStart === "number") successor.setSelectionRange(start, end);
}

// Puts back what was typed and is not saved.
export function restore(sheet) {
  for (const input of inputs(sheet)) {
    const kept = refused.get(keyOf(sheet, input.name));
    const typed = stateOf(sheet).edits.get(input.name) ?? kept;
    if (typed) keep(input, typed.text);
    if (!kept || input.parentElement.parentElement.textContent.includes(kept.why)) continue;
    input.ariaInvalid = "true";
    input.parentElement.after(Object.assign(document.createElement("p"), { className: "errorlist", textContent: kept.why }));
  }
}

function keep(input, text) {
  if (input.type === "checkbox") input.checked = text === "true";
  else if (input.value !== text && input.type !== "hidden") input.value = text;
}

// Shows what the server drew, unless something else waits to be saved.
export function show(input) {
  const sheet = input.closest("[data-sheet]");
  if (stateOf(sheet).edits.has(input.name) || refused.has(keyOf(sheet, input.name))) return;
  if (input.type === "checkbox") input.checked = input.defaultChecked;
  else if (input.options) input.selectedIndex = Math.max([...input.options].findIndex((option) => option.defaultSelected), 0);
  else keep(input, input.defaultValue);
}
