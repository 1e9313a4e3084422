// What every page does. Markup asks for it with data-* attributes, since the CSP allows no inline script.
import "./graph.js";
import { report } from "./live.js";
import { morph } from "./morph.js";
import { forgetEdits, pane } from "./pane.js";

const $ = (selector, root = document) => root.querySelector(selector);
const $$ = (selector, root = document) => [...root.querySelectorAll(selector)];

function on(type, selector, handle) {
  const listener = (event) => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  };
  document.addEventListener(type, listener, type === "toggle");
}

// Toasts

function expire(element) {
  if (!element.matches(".error")) setTimeout(() => element.remove(), 6000);
}

function toast({ text, level }) {
  const element = $(`#toast-${level}`).content.firstElementChild.cloneNode(true);
  $("span", element).textContent = text;
  for (const shown of $$(".toast", toasts)) if ($("span", shown).textContent === text) shown.remove();
  // Everything outside an open modal dialog is inert.
  (pane.open ? pane : document.body).append(toasts);
  toasts.append(element);
  expire(element);
}

const toasts = $(".toasts");
$$(".toast").forEach(expire);
on("click", ".toast button", (button) => button.closest(".toast").remove());
document.addEventListener("toast", (event) => toast(event.detail));
pane.addEventListener("close", () => document.body.append(toasts));

// htmx

htmx.defineExtension("morph", {
  isInlineSwap: (style) => style === "morph",
  handleSwap(style, target, fragment) {
    if (style !== "morph") return false;
    const next = fragment.firstElementChild ?? fragment;
    target.dispatchEvent(new CustomEvent("beforeMorph", { bubbles: true, detail: next }));
    morph(target, next);
    return [target];
  },
});

for (const type of ["htmx:sendError", "htmx:timeout"]) {
  document.addEventListener(type, () => {
    toast({ level: "error", text: "The server did not answer. Check that Headrace is running." });
  });
}

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  if (xhr.getResponseHeader("HX-Trigger")) return;
  const page = new DOMParser().parseFromString(xhr.responseText, "text/html");
  const fallback = `The server answered ${xhr.status} ${xhr.statusText}.`;
  toast({ level: "error", text: $("#error-message", page)?.textContent ?? fallback });
});

document.addEventListener("htmx:confirm", (event) => {
  const { question, elt, issueRequest } = event.detail;
  if (!question) return;
  event.preventDefault();
  const dialog = $("#confirm");
  $("p", dialog).textContent = question;
  $("[value=yes]", dialog).textContent = elt.dataset.verb || elt.textContent.trim() || "OK";
  $("[value=yes]", dialog).classList.toggle("danger", elt.matches(".danger"));
  dialog.returnValue = "";
  dialog.onclose = () => dialog.returnValue === "yes" && issueRequest(true);
  dialog.showModal();
});

// An expired session. The page stays, with what was typed, and works again after signing in.

function refuseSignedOut(event) {
  event.preventDefault();
  report("signed-out");
  toast({ level: "error", text: "You are signed out. Sign in again in a new tab, then try again here." });
}

// Signing in replaces the token that the page came with.
export const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=([^;]+)/)?.[1] ?? document.body.dataset.csrf;

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = csrfToken();
  detail.formData.delete("csrfmiddlewaretoken");
});
document.addEventListener("htmx:beforeOnLoad", (event) => {
  if (event.detail.xhr.getResponseHeader("HX-Redirect")?.startsWith("/sign-in/")) refuseSignedOut(event);
});
on("submit", "form[method=post]:not([hx-post])", (form, event) => {
  if ($("[data-trouble=signed-out]:not([hidden])")) return refuseSignedOut(event);
  for (const input of $$("[name=csrfmiddlewaretoken]", form)) input.value = csrfToken();
});

// Menus float above the page, so that a scrolling table does not clip them.

function place(menu) {
  const [anchor, list] = [menu.getBoundingClientRect(), menu.lastElementChild];
  const left = anchor.left + list.offsetWidth < innerWidth - 24 ? anchor.left : anchor.right - list.offsetWidth;
  const top = anchor.bottom + list.offsetHeight < innerHeight ? anchor.bottom + 4 : anchor.top - list.offsetHeight - 4;
  Object.assign(list.style, { left: `${Math.max(left, 4)}px`, top: `${Math.max(top, 4)}px` });
}

on("toggle", ".menu[open]", place);
document.addEventListener("scroll", () => $$(".menu[open]").forEach(place), true);
document.addEventListener("click", ({ target }) => {
  for (const menu of $$(".menu[open]")) menu.open = menu.contains(target) && !target.closest("a, button");
});
document.addEventListener("keydown", ({ key }) => {
  const menu = key === "Escape" && $(".menu[open]");
  if (!menu) return;
  menu.open = false;
  $("summary", menu).focus();
});
on("click", ".sidebar .toggle", (button) => (button.ariaExpanded = button.ariaExpanded !== "true"));

// Selections

function showSelection() {
  for (const form of $$("form:has([data-needs-selection])")) {
    const boxes = $$("[data-select]", form);
    const count = boxes.filter((box) => box.checked).length;
    for (const button of $$("[data-needs-selection]", form)) button.disabled = !count;
    for (const label of $$("[data-selection-count]", form)) label.textContent = count ? `${count} selected` : "";
    for (const all of $$("[data-select-all]", form)) {
      all.checked = count > 0 && count === boxes.length;
      all.indeterminate = count > 0 && count < boxes.length;
    }
  }
}

on("change", "[data-select-all]", (all) => $$("[data-select]", all.form).forEach((box) => (box.checked = all.checked)));
for (const type of ["change", "refreshed", "htmx:afterSettle"]) document.addEventListener(type, showSelection);
document.addEventListener("done", () => {
  $$("[data-select]").forEach((box) => (box.checked = false));
  showSelection();
});

on("click", "[data-copy]", async (button) => {
  const text = $(button.dataset.copy).textContent;
  try {
    await navigator.clipboard.writeText(text);
    toast({ level: "good", text: "Copied." });
  } catch {
    // Browsers offer the clipboard only over HTTPS and on localhost.
    getSelection().selectAllChildren($(button.dataset.copy));
    toast({ level: "info", text: "Selected. Press Ctrl+C to copy." });
  }
});

// The server would refuse these only after the wait, or hang up.
on("change", "[data-max-bytes]", (input) => {
  const limit = Number(input.dataset.maxBytes);
  if ([...input.files].reduce((sum, file) => sum + file.size, 0) <= limit) return;
  input.value = "";
  toast({ level: "error", text: `One upload may hold ${limit / 2 ** 20} MB. Choose less.` });
});

// Theme and time zone

function remember(name, value) {
  document.cookie = `${name}=${encodeURIComponent(value)}; path=/; max-age=31536000; samesite=lax`;
}

on("click", "[data-set-theme]", (button) => {
  document.documentElement.dataset.theme = button.dataset.setTheme;
  remember("theme", button.dataset.setTheme);
  document.dispatchEvent(new Event("themed"));
});

const browserZone = Intl.DateTimeFormat().resolvedOptions().timeZone;
on("click", "[data-set-zone]", (button) => {
  remember("zone", button.dataset.setZone || browserZone);
  forgetEdits();
  location.reload();
});
if (!/(^|; )zone=/.test(document.cookie)) {
  remember("zone", browserZone);
  const shown = $("[data-zone]")?.dataset.zone;
  if (shown && shown !== browserZone && document.cookie.includes("zone=")) location.reload();
}
