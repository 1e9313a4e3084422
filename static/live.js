// Regions marked data-live="SECONDS" fetch themselves again, from data-url or the page's address.
import { morph } from "./morph.js";

const REGIONS = "[data-live]:not([data-live=''])";
const states = new WeakMap();

function stateOf(region) {
  if (!states.has(region)) states.set(region, { at: Date.now(), request: null });
  return states.get(region);
}

export function report(trouble) {
  for (const banner of document.querySelectorAll("[data-trouble]")) {
    banner.hidden = banner.dataset.trouble !== trouble;
  }
}

async function load(region, signal) {
  const headers = { "HX-Request": "true", "HX-Target": region.id };
  const response = await fetch(region.dataset.url || location.href, { headers, signal });
  if (response.headers.has("HX-Redirect")) return report("signed-out");
  if (!response.ok) return report(response.status === 404 ? "gone" : "offline");
  const template = document.createElement("template");
  template.innerHTML = await response.text();
  const next = template.content.getElementById(region.id);
  if (!next) return;
  if (!region.dataset.url || document.querySelector("[data-trouble=gone][hidden]")) report(null);
  morph(region, next);
  htmx.process(region);
  region.dispatchEvent(new CustomEvent("refreshed", { bubbles: true }));
}

async function refresh(region) {
  const state = stateOf(region);
  state.request?.abort();
  const request = (state.request = new AbortController());
  try {
    await load(region, request.signal);
  } catch (error) {
    if (error.name === "AbortError") return;
    report("offline");
  }
  if (state.request === request) Object.assign(state, { at: Date.now(), request: null });
}

// A search that has found nothing yet goes on to the next stretch of history.
function follow() {
  const link = document.querySelector("a[data-follow]");
  if (!link) return;
  history.replaceState(null, "", link.href);
  refreshAll();
}
document.addEventListener("refreshed", ({ target }) => target.querySelector("a[data-follow]") && follow());
follow();

export function refreshAll() {
  document.querySelectorAll(REGIONS).forEach(refresh);
}

setInterval(() => {
  if (document.hidden) return;
  for (const region of document.querySelectorAll(REGIONS)) {
    const { at, request } = stateOf(region);
    const seconds = Number(region.dataset.live);
    if (seconds && !request && Date.now() - at >= seconds * 1000) refresh(region);
  }
}, 250);

// A form marked data-filters keeps its values in the address, and the regions follow.
let typing;
function applyFilters(event) {
  const form = event.target.form ?? event.target;
  if (!form.matches("[data-filters]")) return;
  if (event.type === "submit") event.preventDefault();
  clearTimeout(typing);
  typing = setTimeout(() => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", location.pathname + (query.size ? `?${query}` : ""));
    refreshAll();
  }, event.target.type === "search" ? 250 : 0);
}
document.addEventListener("input", applyFilters);
document.addEventListener("submit", applyFilters);
document.addEventListener("refresh", refreshAll);
