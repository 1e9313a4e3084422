// Drawing a dependency by pointer or by keys, and changing one.
import { perform } from "./parts.js";
import { canvas, nodes, offerPorts } from "./selection.js";

const menu = document.querySelector("#link-menu");
const hint = document.querySelector("#hint");
export let drawing = null;

export function aim(node) {
  for (const each of nodes()) each.classList.toggle("aimed", each === node);
}

export function begin(node, on) {
  drawing = { source: node.dataset.name, on };
  hint.textContent = `On ${on} of ${drawing.source}: choose what comes next. Esc stops.`;
  node.focus();
}

export function end(node) {
  const target = node?.dataset.name;
  if (drawing && target !== undefined && target !== drawing.source) perform("link", { ...drawing, target });
  drawing = null;
  hint.textContent = "";
  canvas.querySelector("#drawing").removeAttribute("d");
  aim(null);
}

export function unlink(link, on = "") {
  const { source, target, condition } = link.dataset;
  canvas.focus();
  perform("link", { source, target, on, off: condition });
}

export function openMenu(link) {
  const { source, target, condition } = link.dataset;
  menu.querySelector("p").textContent = `${target} runs after ${source} has:`;
  for (const button of menu.querySelectorAll("button")) button.ariaCurrent = button.value === condition ? "true" : null;
  menu.returnValue = "";
  menu.onclose = () => menu.returnValue && unlink(link, menu.returnValue === "remove" ? "" : menu.returnValue);
  menu.showModal();
  menu.querySelector("[aria-current]").focus();
}

menu.addEventListener("click", ({ target }) => target === menu && menu.close());
canvas.addEventListener("contextmenu", (event) => {
  const link = event.target.closest(".link");
  if (!link) return;
  event.preventDefault();
  openMenu(link);
});

const nodeAt = ({ clientX, clientY }) => document.elementFromPoint(clientX, clientY)?.closest("#canvas .node");

canvas.addEventListener("pointerover", ({ target }) => target.closest(".node") && offerPorts(target.closest(".node")));
canvas.addEventListener("pointerdown", ({ target }) => {
  if (!target.dataset.port) return;
  const [node, on] = [target.closest(".node"), target.dataset.port];
  const start = `M${node.offsetLeft + node.offsetWidth} ${parseInt(target.style.top) + node.offsetTop}`;
  const dragging = new AbortController();
  const listen = (type, handle) => document.addEventListener(type, handle, { signal: dragging.signal });
  listen("pointermove", (event) => {
    const line = canvas.querySelector("#drawing");
    const frame = line.ownerSVGElement.getBoundingClientRect();
    const scale = frame.width / line.ownerSVGElement.width.baseVal.value;
    line.setAttribute("class", `edge on-${on.toLowerCase()}`);
    line.setAttribute("d", `${start}L${(event.clientX - frame.x) / scale} ${(event.clientY - frame.y) / scale}`);
    aim(nodeAt(event));
  });
  listen("pointercancel", () => (dragging.abort(), end(null)));
  listen("pointerup", (event) => {
    dragging.abort();
    // The browser now clicks whatever holds both ends, which would end the selection.
    if (event.target !== target) canvas.addEventListener("click", (click) => click.stopPropagation(), { capture: true, signal: AbortSignal.timeout(0) });
    drawing = { source: node.dataset.name, on };
    end(nodeAt(event));
  });
});
