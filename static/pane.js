// The side pane: opening it, and closing it without losing what was typed.

export const pane = document.querySelector("#pane");
const FIELDS = ":is(input, select, textarea):not([type=hidden], [type=search], [readonly])";
let edited = false;
let givenUp = null; // the form whose half-typed boxes no longer matter

// Typing half a date raises no event.
export const unfinished = (form) => [...form.querySelectorAll("input")].filter((box) => box.validity.badInput);

function hasEdits() {
  const form = document.querySelector("form.pane");
  return Boolean(form?.querySelector(FIELDS)) && (edited || (form !== givenUp && unfinished(form).length > 0));
}

const mayDiscard = () => !hasEdits() || confirm("Discard your changes?");

export function forgetEdits() {
  edited = false;
  givenUp = document.querySelector("form.pane");
}

document.addEventListener("input", ({ target }) => (edited ||= target.matches(`form.pane ${FIELDS}`)));

document.addEventListener("click", (event) => {
  const { target } = event;
  edited ||= Boolean(target.closest("form.pane :is([name=add], [name=drop])"));
  // The footer's Cancel says what it does, and so does a link that is marked data-discard.
  const isMeant = target.closest(".pane > footer [data-close], [data-discard]");
  if (target.closest("[data-close]") && (isMeant || mayDiscard())) pane.close();

  const link = target.closest("a[data-pane]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (!isMeant && !mayDiscard()) return;
  forgetEdits();
  htmx.ajax("GET", link.getAttribute("href"), { source: pane, target: pane });
});

// A browser lets a page refuse only one `cancel` in a row, but any number of keys.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || !pane.open || document.querySelector("#confirm[open]") || !hasEdits()) return;
  event.preventDefault();
  if (mayDiscard()) pane.close();
});
pane.addEventListener("cancel", (event) => event.target !== pane || mayDiscard() || event.preventDefault());
addEventListener("beforeunload", (event) => hasEdits() && event.preventDefault());
addEventListener("submit", (event) => event.defaultPrevented || !event.target.matches(".pane") || forgetEdits());
addEventListener("htmx:beforeOnLoad", ({ defaultPrevented, detail: { xhr } }) => {
  if (!defaultPrevented && (xhr.getResponseHeader("HX-Redirect") || xhr.getResponseHeader("HX-Refresh"))) forgetEdits();
});

// The browser would send a half-typed date or number as nothing, and the answer would empty its box.
function refuseUnfinished(event) {
  const [box] = event.target.matches("form.pane") ? unfinished(event.target) : [];
  if (!box) return;
  event.preventDefault();
  event.stopPropagation();
  box.reportValidity();
}
document.addEventListener("submit", refuseUnfinished, true);

document.addEventListener("closePane", () => pane.close());
pane.addEventListener("htmx:afterSwap", (event) => {
  if (event.target !== pane) return;
  if (!pane.open) pane.showModal();
  // A pane that opens on many pages brings its own script.
  for (const { dataset } of pane.querySelectorAll("[data-module]")) import(dataset.module);
  const first = (selector) => pane.querySelector(selector);
  const firstField = ".pane-body :is(input, select, textarea):not([type=hidden], [readonly])";
  (first("[aria-invalid=true]") ?? first("[autofocus]") ?? first(firstField))?.focus();
});
pane.addEventListener("close", () => {
  if (pane.open) return;
  forgetEdits();
  pane.replaceChildren();
});
// A stray click must not throw away a half-filled form.
pane.addEventListener("mousedown", (event) => {
  if (event.target === pane && !pane.querySelector("input:not([type=hidden]), textarea, select")) pane.close();
});

// A list of suggestions shows only what fits the box's text, so typing begins afresh.
document.addEventListener("focusin", ({ target }) => target.matches("[data-zones]") && target.select());
