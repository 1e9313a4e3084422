// The search: Ctrl+K or / opens it, arrows choose, and Enter goes there.

const $ = (selector) => document.querySelector(selector);
const options = () => [...document.querySelectorAll("#found [role=option]")];
const PATIENCE = 3000;
let opening = null; // what is typed before the box has arrived
let entered = false; // Enter came before the results did

function choose(option) {
  for (const each of options()) each.ariaSelected = each === option;
  $("#finder-text").setAttribute("aria-activedescendant", option?.id ?? "");
  option?.scrollIntoView({ block: "nearest" });
}

function enter() {
  entered = $("#found").dataset.for !== $("#finder-text").value;
  if (!entered) $("#found [aria-selected=true]")?.click();
}

function open(event) {
  const link = $("a[data-finder]");
  if (!link || $("#confirm[open]")) return;
  event.preventDefault();
  if ($("#finder-text")) return $("#finder-text").select();
  // An open pane may ask first, and the answer may be no.
  if (!$("dialog[open]")) opening = { text: "", until: Date.now() + PATIENCE };
  entered = false;
  link.click();
}

function typeAhead(event) {
  const { key } = event;
  if (key === "Enter") entered = true;
  else if (key === "Backspace") opening.text = opening.text.slice(0, -1);
  else if (key.length === 1) opening.text += key;
  else return;
  event.preventDefault();
  event.stopPropagation();
}

function onKey(event) {
  const { key, target } = event;
  const command = event.ctrlKey || event.metaKey;
  if (!key || event.isComposing || event.altKey) return;
  if (command) return key.toLowerCase() === "k" && !event.shiftKey && open(event);
  if (opening && Date.now() < opening.until) return typeAhead(event);
  if (target.id !== "finder-text") {
    const isTyping = target.isContentEditable || target.matches?.("input, textarea, select");
    return key === "/" && !isTyping && !$("dialog[open]") && open(event);
  }
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (step) {
    const all = options();
    choose(all.at((all.findIndex((each) => each.ariaSelected === "true") + step) % all.length));
  } else if (key === "Enter") enter();
  else if (key === "Escape") $("#pane").close(); // a search box would only empty itself
  else return;
  event.preventDefault();
}
document.addEventListener("keydown", onKey, true);
document.addEventListener("input", ({ target, isTrusted }) => target.id === "finder-text" && isTrusted && (entered = false));

document.addEventListener("htmx:afterSettle", ({ target }) => {
  const box = $("#finder-text");
  if (!box || !["pane", "found"].includes(target.id)) return;
  if (opening?.text) {
    box.value = opening.text;
    box.dispatchEvent(new Event("input", { bubbles: true }));
  }
  opening = null;
  choose(options()[0]);
  if (entered) enter();
});
if ($("#finder-text")) choose(options()[0]);
