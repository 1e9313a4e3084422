// The canvas's gestures. The server changes the draft, and lays it out.
import { showPanel } from "./editor.js";
import * as links from "./links.js";
import { settled } from "./outbox.js";
import { ask, perform, redraw } from "./parts.js";
import { canvas, current, nodes, select, selected, toggleBreakpoint } from "./selection.js";

const $ = (selector) => document.querySelector(selector);
const search = $("#palette input");
const CLIPBOARD = "activities";
const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
let zoom = 1;

function zoomTo(level) {
  zoom = Math.min(Math.max(level, 0.1), 2);
  canvas.style.setProperty("--zoom", zoom);
  current()?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

function fit() {
  const { width, height } = $("#board").getBoundingClientRect();
  zoomTo(Math.min(1, (zoom * (canvas.offsetWidth - 2)) / width, (zoom * (canvas.offsetHeight - 2)) / height));
}

function copy() {
  return ask("copy", { names: selected }, (text) => {
    if (!text) return false;
    localStorage.setItem(CLIPBOARD, JSON.parse(text).clip);
    $("#hint").textContent = "Copied.";
    return true;
  });
}

// The selection moves as the answers come, so quick clicks make a chain.
let adding = Promise.resolve();
function add(type, after) {
  adding = adding.then(() => perform("add", { type, source: after() ?? "" }));
  adding.then(() => showPanel("inspector"));
}

const commands = {
  copy,
  cut: async (names = selected) => (await copy()) && perform("remove", { names }),
  paste: () => settled().then(() => perform("paste", { clip: localStorage.getItem(CLIPBOARD) ?? "" })),
  remove: () => perform("remove", { names: selected }),
  switch: () => perform("switch", { names: selected }),
  breakpoint: toggleBreakpoint,
  in: () => zoomTo(zoom * 1.25),
  out: () => zoomTo(zoom * 0.8),
  fit,
};

function enter(button) {
  const inside = [...$("#trail").querySelectorAll("button")];
  const left = inside.includes(button) && inside[inside.indexOf(button) + 1];
  canvas.focus();
  redraw(left ? { activity: left.dataset.container } : { body: button.dataset.enter });
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-command], [data-add], [data-enter]");
  if (button?.dataset.command) commands[button.dataset.command]();
  if (button?.dataset.add) add(button.dataset.add, () => (selected.length === 1 ? selected[0] : ""));
  if (button?.dataset.enter) enter(button);
});

// The pointer

let panned = false;
canvas.addEventListener("pointerdown", () => (panned = false));
canvas.addEventListener("pointermove", ({ target, buttons, pointerType, movementX, movementY }) => {
  if (buttons !== 1 || pointerType !== "mouse" || target.closest(".node") || $("#drawing[d]")) return;
  panned ||= Math.abs(movementX) + Math.abs(movementY) > 2;
  canvas.scrollBy(-movementX, -movementY);
});

canvas.addEventListener("click", (event) => {
  const { target } = event;
  const [node, link] = [target.closest(".node"), target.closest(".link")];
  const name = node?.dataset.name;
  if (target.dataset.port) return links.begin(node, target.dataset.port);
  if (links.drawing) return links.end(node);
  if (link) return links.openMenu(link);
  if (target.closest("button") || panned) return;
  $("#hint").textContent = "";
  if (!node) select([]);
  else if (event.ctrlKey || event.metaKey || event.shiftKey) select(selected.includes(name) ? selected.filter((each) => each !== name) : [...selected, name]);
  else select([name]);
  if (node) showPanel("inspector");
});
canvas.addEventListener("dblclick", ({ target }) => target.closest("button") || target.closest(".node")?.querySelector("[data-enter]")?.click());
canvas.addEventListener("wheel", (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoomTo(zoom * (event.deltaY < 0 ? 1.1 : 0.9));
}, { passive: false });

// The palette

const TYPE = "application/x-headrace-activity";
const offers = () => [...$("#offers").querySelectorAll("[data-add]")];

function filter() {
  const wanted = search.value.trim().toLowerCase();
  for (const offer of offers()) offer.hidden = !`${offer.textContent} ${offer.dataset.add}`.toLowerCase().includes(wanted);
}

search.addEventListener("input", filter);
document.addEventListener("redrawn", filter);
$("#palette").addEventListener("keydown", (event) => {
  const stops = [search, ...offers().filter((offer) => offer.checkVisibility())];
  const step = STEPS[event.key]?.[1];
  if (step) stops[stops.indexOf(event.target) + step]?.focus();
  else if (event.key === "Escape") (current() ?? canvas).focus();
  else if (event.key === "Enter" && stops.includes(event.target)) {
    const named = stops.find((offer) => offer.textContent.toLowerCase() === search.value.trim().toLowerCase());
    (event.target !== search ? event.target : named && named !== search ? named : stops[1])?.click();
    search.value = "";
    canvas.focus();
  } else return;
  event.preventDefault();
});
$("#palette").addEventListener("dragstart", ({ target, dataTransfer }) => dataTransfer.setData(TYPE, target.dataset?.add ?? ""));
canvas.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes(TYPE)) return;
  event.preventDefault();
  links.aim(event.target.closest(".node"));
});
canvas.addEventListener("dragleave", () => links.aim(null));
canvas.addEventListener("drop", (event) => {
  event.preventDefault();
  const after = event.target.closest(".node")?.dataset.name;
  links.aim(null);
  add(event.dataTransfer.getData(TYPE), () => after);
});

// The keyboard

function neighbour(from, [x, y]) {
  if (!from) return nodes()[0];
  const along = (node) => (node.offsetLeft - from.offsetLeft) * x + (node.offsetTop - from.offsetTop) * y;
  const across = (node) => Math.abs((node.offsetLeft - from.offsetLeft) * y + (node.offsetTop - from.offsetTop) * x);
  const distance = (node) => along(node) + across(node) * (y ? 100 : 0.1);
  return nodes().filter((node) => along(node) > 0).sort((one, other) => distance(one) - distance(other))[0];
}

function move(from, step, extend) {
  const node = neighbour(from, step);
  if (!node) return;
  const { name } = node.dataset;
  if (links.drawing) links.aim(node);
  else select(extend ? [...selected.filter((each) => each !== name), name] : [name]);
  node.focus();
}

function nextLink(from) {
  const name = selected.at(-1);
  const own = [...canvas.querySelectorAll(".link")].filter(({ dataset }) => [dataset.source, dataset.target].includes(name));
  own[(own.indexOf(from) + 1) % own.length]?.focus();
}

function toProperties() {
  showPanel("inspector");
  $("#inspector :is(input:not([type=hidden]), select, textarea, a, button)")?.focus();
}

function actionFor({ key, target, shiftKey, ctrlKey, metaKey }) {
  const [node, link] = [target.closest(".node") ?? current(), target.closest(".link")];
  const some = (action) => selected.length && action;
  const letter = key.toLowerCase();
  if (ctrlKey || metaKey) {
    const all = () => select(nodes().map((each) => each.dataset.name));
    return { a: all, c: some(copy), x: some(() => commands.cut()), v: commands.paste }[letter];
  }
  if (STEPS[key]) return () => move(node, STEPS[key], shiftKey);
  if (links.drawing) return { enter: () => links.end(node), escape: () => links.end(null), backspace: () => links.end(null) }[letter];
  return {
    enter: !target.closest("button") && (link ? () => links.openMenu(link) : toProperties),
    delete: link ? () => links.unlink(link) : some(commands.remove),
    escape: () => (select([]), canvas.focus()),
    backspace: () => [...$("#trail").querySelectorAll("button")].at(-2)?.click(),
    a: () => search.focus(),
    b: selected.length === 1 && toggleBreakpoint,
    d: some(commands.switch),
    k: () => nextLink(link),
    l: node && (() => links.begin(node, "Succeeded")),
    n: () => node?.querySelector("[data-enter]")?.click(),
    i: commands.in,
    o: commands.out,
    f: fit,
  }[letter];
}

canvas.addEventListener("keydown", (event) => {
  const action = !event.altKey && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
$(".panels").addEventListener("keydown", ({ key, defaultPrevented }) => {
  if (key === "Escape" && !defaultPrevented) (current() ?? canvas).focus();
});

// The divider between the canvas and the panels

const divider = $("#divider");
const SHARE = "canvas share";

function divide(share) {
  divider.ariaValueNow = Math.round(Math.min(Math.max(share, 15), 85));
  $(".workbench").style.setProperty("--canvas-share", `${divider.ariaValueNow}%`);
  localStorage.setItem(SHARE, divider.ariaValueNow);
}

divider.addEventListener("pointerdown", ({ pointerId }) => divider.setPointerCapture(pointerId));
divider.addEventListener("pointermove", ({ pointerId, clientY }) => {
  if (divider.hasPointerCapture(pointerId)) divide(((clientY - 19 - canvas.getBoundingClientRect().top) * 100) / $(".workbench").offsetHeight);
});
divider.addEventListener("keydown", (event) => {
  if (!STEPS[event.key]) return;
  event.preventDefault();
  divide(Number(divider.ariaValueNow) + 5 * STEPS[event.key][1]);
});
if (localStorage.getItem(SHARE)) divide(Number(localStorage.getItem(SHARE)));
