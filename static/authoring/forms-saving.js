// Saves what is typed into a sheet, one request at a time, and draws the answer around it.
// A sheet goes on saving after it has left the page, so selecting another activity loses nothing.
import { report } from "../live.js";
import { morph } from "../morph.js";

const PAUSE_MS = 700;
const RETRY_MS = 2000;
// What a proxy answers when the server is down, and the server when its database is.
const PASSING = [502, 503, 504];
const states = new WeakMap();
const busy = new Set(); // the sheets with something to save
const refused = new Map(); // what could not be saved, by subject and input, until it is mended
let waiting = [];

export const inputs = (sheet) => [...sheet.querySelectorAll("[data-drawn]")];
const inputNamed = (sheet, name) => inputs(sheet).find((input) => input.name === name);
export const textOf = (input) => (input.type === "checkbox" ? String(input.checked) : input.value);
const tell = (type, detail) => document.body.dispatchEvent(new CustomEvent(type, { bubbles: true, detail }));
const keyOf = (sheet, name) => `${sheet.dataset.sheet} ${name}`;

function stateOf(sheet) {
  if (!states.has(sheet)) states.set(sheet, { edits: new Map(), presses: [], timer: 0, isSending: false });
  return states.get(sheet);
}

// While it is being typed, half a name is no name, and an empty box is about to be filled again.
export function edit(input, text, { isFinished }) {
  const sheet = input.closest("[data-sheet]");
  const { edits, timer } = stateOf(sheet);
  const earlier = edits.get(input.name) ?? refused.get(keyOf(sheet, input.name));
  const isReady = isFinished || (text !== "" && !("whole" in input.dataset));
  if (earlier?.text === text && edits.has(input.name)) earlier.isReady = isReady;
  else edits.set(input.name, { text, drawn: earlier?.drawn ?? input.dataset.drawn, isReady });
  refused.delete(keyOf(sheet, input.name));
  busy.add(sheet);
  clearTimeout(timer);
  if (isFinished) send(sheet);
  else stateOf(sheet).timer = setTimeout(send, PAUSE_MS, sheet);
}

export function finish(input) {
  const sheet = input.closest("[data-sheet]");
  const typed = stateOf(sheet).edits.get(input.name);
  if (!typed) return;
  typed.isReady = true;
  send(sheet);
}

// `values` is asked when the request leaves, as an earlier answer may have redrawn the button.
export function press(sheet, values) {
  busy.add(sheet);
  return new Promise((done) => {
    stateOf(sheet).presses.push({ values, done });
    send(sheet);
  });
}

const isDue = ({ edits, presses, isSending }) => isSending || presses.length > 0 || [...edits.values()].some((e) => e.isReady);
export const isSaving = () => [...busy].some((sheet) => isDue(stateOf(sheet)));
export const hasUnsaved = () => busy.size > 0;
export const hasRefused = (sheet) => inputs(sheet).some((input) => refused.has(keyOf(sheet, input.name)));
export const hasAnyRefused = () => refused.size > 0;

export function forget(sheet) {
  for (const key of [...refused.keys()]) if (key.startsWith(keyOf(sheet, ""))) refused.delete(key);
}

// Resolves when all is saved. What is still being typed is left alone, unless `all` is asked for.
export function saved({ all = false } = {}) {
  for (const sheet of busy) {
    for (const [name, typed] of stateOf(sheet).edits) {
      typed.isReady ||= all || inputNamed(sheet, name) !== document.activeElement;
    }
    send(sheet);
  }
  return isSaving() ? new Promise((done) => waiting.push(done)) : Promise.resolve();
}

async function send(sheet) {
  const state = stateOf(sheet);
  if (state.isSending) return;
  while (isDue(state)) {
    state.isSending = true;
    const sent = new Map([...state.edits].filter(([, typed]) => typed.isReady));
    const pressed = state.presses.shift();
    try {
      receive(sheet, sent, await post(sheet, sent, pressed?.values()));
    } finally {
      for (const [name, typed] of sent) if (state.edits.get(name) === typed) state.edits.delete(name);
      state.isSending = false;
      pressed?.done();
    }
  }
  if (!state.edits.size) busy.delete(sheet);
  if (!isSaving()) for (const done of waiting.splice(0)) done();
}

// Tries until the server answers, through a lost connection or sign-in.
async function post(sheet, sent, values = {}) {
  const body = new URLSearchParams({ saving: "", ...values });
  for (const carried of sheet.querySelectorAll("[name=state]")) body.set("state", carried.value);
  for (const [name, { text, drawn }] of sent) {
    body.set(name, text);
    body.set(`drawn:${name}`, drawn);
  }
  for (let hasFailed = false; ; hasFailed = true) {
    const token = document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? document.body.dataset.csrf;
    const headers = { "HX-Request": "true", "X-CSRFToken": token };
    let trouble = "offline";
    try {
      const response = await fetch(sheet.dataset.url, { method: "POST", headers, body });
      const html = await response.text();
      if (response.headers.has("HX-Redirect")) trouble = "signed-out";
      else if (!PASSING.includes(response.status)) {
        if (hasFailed) report(null);
        return { html, status: response.status, events: JSON.parse(response.headers.get("HX-Trigger") ?? "{}") };
      }
    } catch {
      // It is tried again below.
    }
    report(trouble);
    await new Promise((done) => setTimeout(done, RETRY_MS));
  }
}

export function sheetIn(html, id) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content.getElementById(id);
}

function receive(sheet, sent, { html, status, events }) {
  const { edits } = stateOf(sheet);
  const next = status === 200 && sheetIn(html, sheet.id);
  const failure = { text: events.toast?.text ?? `Not saved: the server answered ${status}.` };
  const refusals = next ? JSON.parse(next.dataset.refusals) : Object.fromEntries([...sent.keys(), ""].map((name) => [name, failure]));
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
    if (!(hasPlace && next && sheet.isConnected)) tell("toast", { level: "error", text });
  }
  if (!next) return;
  if (!isSame) edits.clear();
  redraw(sheet, next, sent);
  // The user may have gone on to another activity since.
  if (events.drafted) tell("drafted", { select: sheet.isConnected && !sheet.isLeaving ? events.drafted.select : null });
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
