// The inspector's gestures, and those of the New pane.
import { pane } from "../pane.js";
import * as saving from "./forms-saving.js";

const inspected = () => document.getElementById("sheet");
const isInspector = (element) => element?.id === "inspector";
const sheetOf = (element) => element.closest("[data-sheet]");
let lastTab = "";
let answersWhenAsked = 0;

function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

// Typing

on("input", "[data-drawn]", (input) => {
  saving.edit(input, saving.textOf(input), { isFinished: input.matches("select, [type=checkbox]") });
});
on("change", "[data-drawn]", saving.finish);
on("focusout", "[data-drawn]", (input) => {
  if (!document.hasFocus()) return; // the user went to another window, perhaps for the rest of it
  saving.finish(input);
  queueMicrotask(() => input.isConnected && saving.show(input));
});
on("keydown", "#sheet [data-drawn]", (input, { key }) => {
  if (key !== "Escape" || !saving.giveUp(input)) return;
  saving.show(input);
  document.dispatchEvent(new Event("inspect"));
});
on("focusin", "[data-drawn][type=password]", (input) => input.select());

document.addEventListener("fill", ({ detail: { path, value } }) => {
  const input = saving.inputs(inspected() ?? pane).find((each) => each.dataset.path === path);
  if (input) saving.edit(input, String(value), { isFinished: true });
  else document.dispatchEvent(new CustomEvent("toast", { detail: { level: "error", text: "That field is no longer shown, so it was not filled." } }));
});

// Whatever else is asked of the server sees the edits: Debug, Publish, a pane, another activity.
let inspections = 0;
document.addEventListener("htmx:confirm", (event) => {
  const { question, target, verb, elt, issueRequest } = event.detail;
  const turn = isInspector(target) && ++inspections;
  if (question || !saving.hasUnsaved()) return;
  const saved = saving.saved({ all: verb === "post" || target === pane });
  if (!saving.isSaving()) return;
  event.preventDefault();
  const sheet = inspected();
  if (sheet && isInspector(target)) sheet.isLeaving = true;
  saved.then(() => {
    if (sheet) sheet.isLeaving = false;
    if (turn && turn !== inspections) return; // another activity was selected meanwhile
    if (!refusesSubmit(elt)) issueRequest(true);
  });
});

// The New pane must not create something other than what its boxes show.
function refusesSubmit(form) {
  const sheet = form.matches("form.pane") && form.querySelector("[data-sheet]");
  if (!sheet || !saving.hasRefused(sheet) || form.lastSubmitter === "back") return false;
  sheet.querySelector("[aria-invalid=true]")?.focus();
  return true;
}
document.addEventListener("submit", (event) => {
  event.target.lastSubmitter = event.submitter?.name;
  if (!refusesSubmit(event.target)) return;
  event.preventDefault();
  event.stopPropagation();
}, true);
for (const type of ["close", "htmx:afterSwap"]) pane.addEventListener(type, () => saving.forget(""));

// Debug and Publish take the draft, which lacks what was refused.
pane.addEventListener("htmx:afterSettle", ({ detail }) => {
  const link = [...document.querySelectorAll("#debug, #publish")].find((each) => each.getAttribute("href") === detail.requestConfig?.path);
  if (!link || !saving.hasAnyRefused()) return;
  const text = "A field holds something that is not saved, and so is not part of this.";
  document.dispatchEvent(new CustomEvent("toast", { detail: { level: "error", text } }));
});

on("click", "a[href]:not([data-pane], [data-open-tab], [target], [href^='#'])", (link, event) => {
  if (!saving.hasUnsaved() || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  saving.saved({ all: true }).then(() => link.isConnected && location.assign(link.href));
});
addEventListener("beforeunload", (event) => {
  if (!saving.hasUnsaved() && !saving.hasAnyRefused()) return;
  saving.saved({ all: true });
  event.preventDefault();
});

// Loading the inspector

async function load(query) {
  await saving.saved({ all: true });
  const url = new URL(inspected().dataset.url, location.href);
  url.searchParams.delete("columns");
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  htmx.ajax("GET", url.pathname + url.search, { source: "#inspector", target: "#inspector" });
}

on("click", "[data-open-tab]", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  load({ tab: (lastTab = link.dataset.openTab) });
});
on("click", "[data-all-columns]", (button) => {
  button.previousElementSibling.focus();
  load({ columns: "all" });
});

document.addEventListener("htmx:configRequest", ({ detail }) => {
  if (detail.verb !== "get" || !isInspector(detail.target)) return;
  answersWhenAsked = saving.answers;
  if (lastTab && !new URL(detail.path, location.href).searchParams.get("tab")) detail.formData.set("tab", lastTab);
});

let hadFocusInTabs = false;
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const sheet = inspected();
  const next = sheet && isInspector(detail.target) && detail.shouldSwap && saving.sheetIn(detail.serverResponse, "sheet");
  if (!next) return;
  hadFocusInTabs = sheet.querySelector(".tabs").contains(document.activeElement);
  if (next.dataset.sheet === sheet.dataset.sheet && next.dataset.tab === sheet.dataset.tab) {
    detail.shouldSwap = false;
    if (saving.answers !== answersWhenAsked) return; // a save has drawn it since
    saving.redraw(sheet, next);
    seek(sheet);
  } else saving.saved({ all: true });
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  const sheet = isInspector(target) && inspected();
  if (!sheet) return;
  saving.restore(sheet);
  if (hadFocusInTabs) sheet.querySelector(".tabs [aria-current]").focus();
  seek(sheet);
});

function seek(sheet) {
  lastTab = sheet.dataset.tab;
  const sought = sheet.querySelector("[data-sought]:not([type=hidden])");
  sought?.focus();
  sought?.scrollIntoView({ block: "nearest" });
}

// Buttons

function confirmed(question) {
  const dialog = document.getElementById("confirm");
  dialog.querySelector("p").textContent = question;
  dialog.querySelector("[value=yes]").textContent = "Go on";
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((done) => (dialog.onclose = () => done(dialog.returnValue === "yes")));
}

on("click", "[data-sheet] [data-press]", async (button) => {
  const { press, at, confirm } = button.dataset;
  if (confirm && !(await confirmed(confirm))) return;
  const [sheet, rows, fold] = [sheetOf(button), button.closest(".rows"), button.closest(".new-variable")];
  const holder = button.closest(".setting, td");
  // Rows are known by their position, which is about to change.
  if (press === "remove") rows.inert = true;
  const given = [...(fold?.querySelectorAll("[data-with]") ?? [])].map((input) => [input.dataset.with, input.value]);
  await saving.saved({ all: true });
  if (press === "remove") rows.inert = true; // an answer has drawn it anew
  if (press === "remove") saving.forget(sheet.dataset.sheet, `${at}/`);
  await saving.send(sheet, () => ({ button: press, at, row: button.dataset.drawnRow ?? "", ...Object.fromEntries(given) }));
  if (rows) rows.inert = false;
  if (fold) fold.open = false;
  if (![button, document.body].includes(document.activeElement) && !fold) return;
  const added = press === "add" && rows.querySelector(":scope > table > tbody > tr:last-child, :scope > .row-card:nth-last-child(2)");
  const next = press === "remove" ? rows.querySelector(":scope > .control [data-press]") : (added || holder).querySelector("[data-drawn]:not([type=hidden])");
  next?.focus();
  if (added) next?.select?.();
});
on("keydown", "[data-with=variable]", (input, event) => event.key === "Enter" && input.parentElement.querySelector("button").click());
on("click", ".new-variable > summary", (summary) => setTimeout(() => summary.parentElement.querySelector("input").focus()));

async function openBuilder(button) {
  const sheet = sheetOf(button);
  document.getElementById(button.dataset.dynamic).focus();
  await saving.saved({ all: true });
  const url = new URL(sheet.dataset.builder, location.href);
  url.searchParams.set("field", document.getElementById(button.dataset.dynamic).dataset.path);
  htmx.ajax("GET", url.pathname + url.search, { source: pane, target: pane });
}
on("click", "[data-dynamic]", openBuilder);
on("keydown", "[data-sheet] .control", (control, event) => {
  const button = event.altKey && event.shiftKey && event.code === "KeyD" && control.querySelector("[data-dynamic]");
  if (!button) return;
  event.preventDefault();
  openBuilder(button);
});

// The New pane

document.addEventListener("browse", ({ detail }) => htmx.ajax("GET", detail.url, { source: pane, target: pane }));

on("input", "[data-find-type]", (box) => {
  const words = box.value.toLowerCase().split(/\s+/);
  for (const group of box.form.querySelectorAll(".gallery")) {
    for (const button of group.querySelectorAll("button")) {
      const text = `${button.textContent} ${button.value}`.toLowerCase();
      button.hidden = !words.every((word) => text.includes(word));
    }
    group.hidden = !group.querySelector("button:not([hidden])");
  }
  box.form.querySelector("[data-no-type]").hidden = Boolean(box.form.querySelector(".gallery:not([hidden])"));
});
on("keydown", "[data-find-type]", (box, event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  box.form.querySelector(".gallery button:not([hidden])")?.click();
});
