// Which activities are selected, and which has the breakpoint. The server's drawing knows neither.
import { inspect } from "./editor.js";

export const canvas = document.querySelector("#canvas");
export const nodes = () => [...canvas.querySelectorAll(".node")];
export const nodeOf = (name) => nodes().find((node) => node.dataset.name === name);
export let selected = [];
export const current = () => nodeOf(selected.at(-1));

const BREAKPOINT = `breakpoint ${location.pathname}`;
const ports = document.querySelector("#ports").content.firstElementChild;
const command = (name) => document.querySelector(`[data-command=${name}]`);

// Hundreds of buttons would slow each drawing, so a node gets its own when it is reached.
export function offerPorts(node) {
  if (!node.querySelector(".ports")) node.append(ports.cloneNode(true));
}

function show() {
  const breakpoint = sessionStorage.getItem(BREAKPOINT);
  for (const node of nodes()) {
    const isSelected = selected.includes(node.dataset.name);
    node.ariaCurrent = isSelected ? "true" : null;
    node.classList.toggle("breakpoint", node.dataset.name === breakpoint);
    if (node.dataset.name === selected.at(-1)) offerPorts(node);
    for (const button of node.querySelectorAll("button")) button.tabIndex = isSelected ? 0 : -1;
  }
  for (const name of ["copy", "switch", "remove"]) command(name).disabled = !selected.length;
  command("breakpoint").disabled = selected.length !== 1;
  command("breakpoint").ariaPressed = selected.length === 1 && selected[0] === breakpoint;
  const areInactive = selected.length && selected.every((name) => nodeOf(name).matches(".faint"));
  command("switch").lastChild.textContent = areInactive ? "Activate" : "Deactivate";
  document.querySelector("#adding").textContent = selected.length === 1 ? `A click adds after “${selected[0]}”` : "Click or drag to add";
  const debug = document.querySelector("#debug");
  debug.search = breakpoint ? new URLSearchParams({ until: breakpoint }) : "";
  debug.lastChild.textContent = breakpoint ? "Debug to breakpoint" : "Debug";
  history.replaceState(null, "", `?${new URLSearchParams(selected.length ? { activity: selected.at(-1) } : { body: canvas.firstElementChild.dataset.body })}`);
}

export function select(names) {
  const before = selected.at(-1);
  selected = names;
  show();
  current()?.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (selected.at(-1) !== before) inspect({ activity: selected.at(-1) ?? "" });
}

export function toggleBreakpoint() {
  if (sessionStorage.getItem(BREAKPOINT) === selected[0]) sessionStorage.removeItem(BREAKPOINT);
  else sessionStorage.setItem(BREAKPOINT, selected[0]);
  show();
}

// It stays on an activity that is renamed, or Debug would run what it held back.
let known = [];
function moveBreakpoint(names) {
  const breakpoint = sessionStorage.getItem(BREAKPOINT);
  const successor = names.length === known.length && names[known.indexOf(breakpoint)];
  const isRenamed = successor && !known.includes(successor);
  known = names;
  if (names.includes(breakpoint)) return;
  if (isRenamed) sessionStorage.setItem(BREAKPOINT, successor);
  else sessionStorage.removeItem(BREAKPOINT);
}

function follow({ hadFocus }) {
  const board = canvas.firstElementChild;
  const isTold = "selects" in board.dataset;
  const names = isTold ? nodes().filter((node) => "chosen" in node.dataset).map((node) => node.dataset.name) : selected.filter(nodeOf);
  moveBreakpoint(JSON.parse(board.dataset.names));
  const hasChanged = names.at(-1) !== selected.at(-1);
  selected = names;
  show();
  if (isTold) current()?.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (hadFocus && (hasChanged || document.activeElement.matches("body, .node"))) (current() ?? canvas).focus({ preventScroll: true });
  return hasChanged;
}

document.addEventListener("redrawn", ({ detail }) => follow(detail) && document.dispatchEvent(new CustomEvent("selected", { detail: selected.at(-1) ?? "" })));
follow({});
