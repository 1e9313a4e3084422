// The expression builder's gestures. The server says what completes, and what the value is.

const $ = (selector) => document.querySelector(`.builder ${selector}`);
const $$ = (selector) => [...document.querySelectorAll(`.builder ${selector}`)];
const pane = document.querySelector("#pane");
const PAUSE_MS = 70;

let box = null;
let timer, sent;
let answered = null; // the text and cursor that the completions are for
let wanted = {}; // of the next request
let listing = false; // whether the list should open when it has something
let waiting = null; // an insertion that needs the answer for the present text

const parts = () => ({
  before: box.value.slice(0, box.selectionStart),
  selected: box.value.slice(box.selectionStart, box.selectionEnd),
  after: box.value.slice(box.selectionEnd),
});
const state = () => JSON.stringify([parts(), $("#expression-iteration")?.value]);
const chosen = () => $("[role=option][aria-selected=true]");

// Asking the server, with one request at a time

function ask(more = {}, pause = 0) {
  Object.assign(wanted, more);
  clearTimeout(timer);
  timer = setTimeout(send, pause);
}

async function send() {
  if (!box?.isConnected || sent) return;
  const [form, values] = [box.form, { ...parts(), ...wanted, iteration: $("#expression-iteration")?.value ?? 0 }];
  const asked = (sent = state());
  wanted = {};
  const handler = (_, { xhr }) => form.isConnected && draw(xhr, asked);
  await htmx.ajax("POST", form.getAttribute("action"), { source: $(".typing"), values, handler }).catch(() => {});
  sent = null;
  if (box?.isConnected && (!form.isConnected || asked !== state() || Object.keys(wanted).length)) ask();
  else if (answered !== asked) fail();
}

function draw(xhr, asked) {
  if (xhr.status !== 200 || xhr.getResponseHeader("HX-Redirect")) return;
  const answer = document.createElement("template");
  answer.innerHTML = xhr.responseText;
  const isCurrent = asked === state();
  for (const part of [...answer.content.children]) {
    if (isCurrent || part.id === "expression-groups") $(`#${part.id}`)?.replaceWith(part);
  }
  showTab($("[role=tab][aria-selected=true]"));
  if (!isCurrent) return;
  answered = asked;
  showList(listing);
  const next = waiting;
  waiting = null;
  next?.();
}

// An old value must not pass for that of the new text.
function fail() {
  if (!box?.isConnected) return;
  waiting = null;
  showList(false);
  $("#expression-result").textContent = "The server gave no value for this text. OK still keeps it.";
}

function whenAnswered(act) {
  if (answered === state()) return act();
  waiting = act;
  ask();
}

// The list of completions

function showList(open) {
  const first = open && $("[role=option]");
  listing = open;
  $("[role=listbox]").hidden = !first;
  box.ariaExpanded = Boolean(first);
  choose(first || null);
}

function choose(option) {
  for (const each of $$("[role=option]")) each.ariaSelected = each === option;
  if (option) box.setAttribute("aria-activedescendant", option.id);
  else box.removeAttribute("aria-activedescendant");
  option?.scrollIntoView({ block: "nearest" });
}

function write(text, closing, back = 0, ahead = 0) {
  box.focus();
  const start = box.selectionStart - back;
  box.setSelectionRange(start, box.selectionEnd + ahead);
  // Unlike setting the value, this can be undone.
  document.execCommand("insertText", false, text + closing);
  box.setSelectionRange(start + text.length, start + text.length);
  showList(false);
  listing = text.endsWith("('");
  ask();
}

function accept(text) {
  whenAnswered(() => {
    const option = $$("[role=option]").find((each) => each.dataset.text === text) ?? chosen();
    const { back, ahead } = $("#expression-completion").dataset;
    if (option) write(option.dataset.text, option.dataset.closing, Number(back), Number(ahead));
  });
}

function insert({ text, closing }) {
  whenAnswered(() => {
    const around = $("#expression-completion").dataset;
    write(around.opening + text, closing + around.closing);
  });
}

function showTab(tab) {
  for (const each of $$("[role=tab]")) {
    each.ariaSelected = each === tab;
    each.tabIndex = each === tab ? 0 : -1;
    $(`#${each.getAttribute("aria-controls")}`).hidden = each !== tab;
  }
}

const beside = (items, item, step) => items.at((items.indexOf(item) + step) % items.length);

// Whether the key was the builder's.
function press({ key, code, target, ctrlKey, metaKey, shiftKey, isComposing }) {
  const [down, right] = [{ ArrowDown: 1, ArrowUp: -1 }[key], { ArrowRight: 1, ArrowLeft: -1 }[key]];
  const isOpen = target === box && box.ariaExpanded === "true";
  if (isComposing) return false;
  if (key === "Enter" && (ctrlKey || metaKey)) box.form.requestSubmit();
  else if (target === box && code === "Space" && ctrlKey) {
    listing = true;
    ask({ asked: true });
  } else if (isOpen && key === "Escape") showList(false);
  else if (isOpen && down) choose(beside($$("[role=option]"), chosen(), down));
  else if (isOpen && !shiftKey && (key === "Enter" || key === "Tab")) accept(answered === state() && chosen().dataset.text);
  else if (right && target.matches("[role=tab]")) {
    const tab = beside($$("[role=tab]"), target, right);
    showTab(tab);
    tab.focus();
  } else if (down && target.matches("button[data-text]")) {
    beside([...target.parentElement.querySelectorAll("button")], target, down).focus();
  } else return false;
  return true;
}

// These come before the pane's own listeners, and htmx's.
function on(type, handle) {
  addEventListener(type, (event) => event.target.closest?.(".builder") && handle(event), true);
}

function claim(event) {
  event.preventDefault();
  event.stopPropagation();
}

on("keydown", (event) => press(event) && claim(event));
on("input", (event) => {
  if (event.target !== box) {
    event.stopPropagation(); // Choosing an iteration is no edit.
    return ask({ groups: true });
  }
  [listing, waiting] = [true, null];
  ask({}, PAUSE_MS);
});
on("keyup", ({ target, key }) => target === box && /^(Arrow(Left|Right)|Home|End)$/.test(key) && moved());
on("focusout", ({ target }) => target === box && box.isConnected && showList(false));
on("mousedown", (event) => event.target.closest("[role=listbox]") && event.preventDefault());
on("click", ({ target }) => {
  const [tab, offer] = [target.closest("[role=tab]"), target.closest("[data-text]")];
  if (target === box) moved();
  else if (tab) showTab(tab);
  else if (offer?.matches("button")) insert(offer.dataset);
  else if (offer) accept(offer.dataset.text);
});
on("submit", (event) => {
  claim(event);
  const detail = { path: box.form.dataset.field, value: box.value };
  pane.close(); // first, as the page behind it is inert
  document.dispatchEvent(new CustomEvent("fill", { detail }));
});

function moved() {
  showList(false);
  ask({}, PAUSE_MS);
}

function textOf(path) {
  const input = document.querySelector(`#inspector [data-path="${CSS.escape(path)}"]`);
  const text = input?.value ?? "";
  return input?.matches("select, [type=checkbox], [type=password]") && !text.startsWith("@") ? "" : text;
}

pane.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target !== pane || !(box = $("#expression"))) return;
  box.value = textOf(box.form.dataset.field);
  [answered, wanted, listing, waiting] = [box.value ? null : state(), {}, false, null];
  showTab($$("[role=tab]").find((tab) => $(`#${tab.getAttribute("aria-controls")} button`)));
  if (box.value) ask();
});
