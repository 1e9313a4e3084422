// Regions marked data-live="SECONDS" fetch themselves again, from data-url or the page's address.
import { morph, own } from "./morph.js";

const REGIONS = "[data-live]:not([data-live=''])";
const RETRY_SECONDS = 3;
// What a proxy answers when the server is down, and the server when its database is.
export const UNREACHABLE = [502, 503, 504];
const states = new WeakMap();
// Why a region is out of date. What holds for all of them is kept under `document`.
const troubles = new Map();

function stateOf(region) {
  if (!states.has(region)) states.set(region, { at: Date.now(), request: null });
  return states.get(region);
}

export function report(trouble, source = document) {
  if (trouble) troubles.set(source, trouble);
  else troubles.delete(source);
  for (const each of troubles.keys()) if (!own(each).isConnected) troubles.delete(each);
  const shown = troubles.get(document) ?? [...troubles.values()][0];
  for (const banner of document.querySelectorAll("[data-trouble]")) {
    banner.hidden = banner.dataset.trouble !== shown;
  }
}

// The region's HTML, or nothing once it has said why there is none.
async function load(region, signal) {
  const { id, dataset } = own(region);
  const headers = { "HX-Request": "true", "HX-Target": id };
  let response, html;
  try {
    response = await fetch(dataset.url || location.href, { headers, signal });
    html = await response.text();
  } catch {
    return signal.aborted ? undefined : report("offline");
  }
  if (response.headers.has("HX-Redirect")) return report("signed-out");
  if (UNREACHABLE.includes(response.status)) return report("offline");
  report(null);
  return response.ok ? html : report(response.status === 404 ? "gone" : "refused", region);
}

function draw(region, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const next = template.content.getElementById(own(region).id);
  if (!next) return;
  morph(region, next);
  htmx.process(region);
  own(region).dispatchEvent(new CustomEvent("refreshed", { bubbles: true }));
}

async function refresh(region) {
  const state = stateOf(region);
  state.request?.abort();
  const request = (state.request = new AbortController());
  const html = await load(region, request.signal);
  if (state.request !== request) return;
  Object.assign(state, { at: Date.now(), request: null });
  if (html === undefined) return;
  try {
    draw(region, html);
    report(null, region);
  } catch (error) {
    report("script", region);
    reportError(error);
  }
}

// A search that has found nothing yet goes on to the next stretch of history.
function follow() {
  const link = document.querySelector("a[data-follow]");
  if (!link) return;
  history.replaceState(null, "", link.href);
  refreshAll();
}
document.addEventListener("refreshed", ({ target }) => own(target).querySelector("a[data-follow]") && follow());
follow();

export function refreshAll() {
  document.querySelectorAll(REGIONS).forEach(refresh);
}

setInterval(() => {
  if (document.hidden) return;
  for (const region of document.querySelectorAll(REGIONS)) {
    const { at, request } = stateOf(region);
    const seconds = Number(own(region).dataset.live) || (troubles.has(region) && RETRY_SECONDS);
    if (seconds && !request && Date.now() - at >= seconds * 1000) refresh(region);
  }
}, 250);

// A form marked data-filters keeps its values in the address, and the regions follow.
let typing;
function applyFilters(event) {
  const target = own(event.target);
  const form = target.form ?? event.target;
  if (!own(form).matches("[data-filters]")) return;
  if (event.type === "submit") event.preventDefault();
  clearTimeout(typing);
  typing = setTimeout(() => {
    const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
    history.replaceState(null, "", location.pathname + (query.size ? `?${query}` : ""));
    refreshAll();
  }, target.type === "search" ? 250 : 0);
}
document.addEventListener("input", applyFilters);
document.addEventListener("submit", applyFilters);
document.addEventListener("refresh", refreshAll);
