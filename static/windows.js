// The calendar of windows: moving by keyboard, and selecting a range to rerun or cancel.

const grid = document.querySelector("[data-grid]");
const squares = (root = grid) => [...root.querySelectorAll("[data-window]")];
const numberOf = (square) => Number(square.dataset.window);
const squareAt = ({ target }) => target.closest("[data-window]");

let anchor = null; // where a range grows from
let range = null;
let current = null; // the one square that Tab stops at
let dragging = false;

// A refresh brings squares as the server knows them, so this follows each.
function draw() {
  const all = squares();
  const stop = all.find((square) => numberOf(square) === current) ?? all[0];
  for (const square of all) {
    const number = numberOf(square);
    square.toggleAttribute("data-chosen", Boolean(range) && range.first <= number && number <= range.last);
    square.tabIndex = square === stop ? 0 : -1;
  }
  const shown = all.map(numberOf);
  const query = new URLSearchParams(range ?? { first: Math.min(...shown), last: Math.max(...shown) });
  for (const link of grid.querySelectorAll("[data-for-range]")) link.search = query;
  const size = range ? range.last - range.first + 1 : 0;
  const text = size ? `${size.toLocaleString("en")} window${size > 1 ? "s" : ""} selected` : "";
  const label = grid.querySelector("[data-range-size]");
  if (label && label.textContent !== text) label.textContent = text;
}

function extendTo(square) {
  const number = numberOf(square);
  anchor ??= number;
  range = { first: Math.min(anchor, number), last: Math.max(anchor, number) };
  draw();
}

function clear() {
  anchor = range = null;
  draw();
}

grid.addEventListener("mousedown", (event) => {
  const square = squareAt(event);
  if (!square || event.button || event.shiftKey) return;
  anchor = numberOf(square);
  dragging = true;
});
grid.addEventListener("mouseover", (event) => {
  const square = dragging && squareAt(event);
  if (square && numberOf(square) !== anchor) extendTo(square);
});
document.addEventListener("mouseup", () => (dragging = false));

grid.addEventListener("click", (event) => {
  if (squareAt(event) && event.shiftKey) {
    event.preventDefault();
    extendTo(squareAt(event));
  } else if (event.target.matches("[data-line]")) {
    const line = squares(event.target.closest("tr"));
    if (!event.shiftKey || anchor === null) anchor = numberOf(line[0]);
    extendTo(anchor <= numberOf(line[0]) ? line.at(-1) : line[0]);
  }
});

function neighbour(square, key) {
  const sideways = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (sideways) return document.getElementById(`window-${numberOf(square) + sideways}`);
  const cell = square.closest("td");
  const line = { ArrowUp: cell.parentElement.previousElementSibling, ArrowDown: cell.parentElement.nextElementSibling }[key];
  if (!line) return null;
  return squares(line.cells[cell.cellIndex])[0] ?? squares(line).at(key === "ArrowUp" ? 0 : -1);
}

grid.addEventListener("keydown", (event) => {
  const square = squareAt(event);
  if (event.key === "Escape") return clear();
  if (!square || !(event.key === " " || event.key.startsWith("Arrow"))) return;
  event.preventDefault();
  const next = event.key === " " ? square : neighbour(square, event.key);
  if (!next) return;
  if (!event.shiftKey) anchor = numberOf(next);
  else anchor ??= numberOf(square);
  if (event.shiftKey || event.key === " ") extendTo(next);
  next.focus();
});
grid.addEventListener("focusin", (event) => {
  if (!squareAt(event)) return;
  current = numberOf(squareAt(event));
  draw();
});

document.addEventListener("refreshed", draw);
document.addEventListener("done", clear);
draw();
