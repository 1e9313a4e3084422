// Colours the canvas from the debug run that the Output tab shows.

const applied = new WeakMap();

function colour() {
  const marks = new Map();
  for (const each of document.querySelectorAll("#debug-marks > *")) marks.set(each.dataset.activity, each);
  for (const node of document.querySelectorAll("#canvas .node[data-name]")) {
    const mark = marks.get(node.dataset.name);
    const classes = mark?.dataset.classes.split(" ").filter(Boolean) ?? [];
    node.classList.remove(...(applied.get(node) ?? []));
    node.classList.add(...classes);
    applied.set(node, classes);
    const place = node.querySelector(".mark");
    if (place && place.innerHTML !== (mark?.innerHTML ?? "")) place.replaceChildren(...(mark?.cloneNode(true).childNodes ?? []));
  }
}

for (const name of ["redrawn", "refreshed", "htmx:afterSettle"]) document.addEventListener(name, colour);
colour();

// An edit may put results out of date. The canvas is answered first.
let pause;
document.addEventListener("redrawn", () => {
  clearTimeout(pause);
  if (document.querySelector("#debug-marks")) pause = setTimeout(() => document.dispatchEvent(new Event("refresh")), 400);
});

// The table's links to more of its rows are relative to the run's own page.
function leadToRun({ target }) {
  const link = target.closest?.("#debug-attempts a[href^='?']");
  if (link) link.href = document.querySelector("#debug-page").getAttribute("href") + link.getAttribute("href");
}
for (const name of ["pointerover", "focusin", "click"]) document.addEventListener(name, leadToRun, true);
