// Edits reach the server in order. One that meets a lost connection or sign-in waits, and is sent again.
import { csrfToken } from "../headrace.js";
import { UNREACHABLE, report } from "../live.js";

const RETRY_MS = 2000;
const badge = document.querySelector("#unsaved");
const waiting = new Set();
let tail = Promise.resolve();
let stalled = false;

function show() {
  if (!badge) return; // the New pane opens on other pages too
  badge.hidden = !waiting.size;
  badge.textContent = stalled ? "Not saved yet. Trying again…" : "Saving…";
  badge.className = `badge ${stalled ? "bad" : "idle"}`;
}

// Until the promise settles, the draft does not count as saved.
export function hold(promise) {
  waiting.add(promise);
  show();
  const release = () => waiting.delete(promise) && show();
  promise.then(release, release);
  return promise;
}

async function deliver(url, body) {
  for (;;) {
    const headers = { "HX-Request": "true", "X-CSRFToken": csrfToken() };
    const options = { method: "POST", headers, body, signal: AbortSignal.timeout(60_000) };
    const response = await fetch(url, options).catch(() => null);
    const html = await response?.text().catch(() => null);
    const isOffline = typeof html !== "string" || UNREACHABLE.includes(response.status);
    const isSignedOut = response?.headers.get("HX-Redirect")?.startsWith("/sign-in/");
    stalled = isOffline || isSignedOut;
    report(isOffline ? "offline" : isSignedOut ? "signed-out" : null);
    show();
    if (!stalled) return answer(response, html);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

// The text of an answer, or null for a refusal, which is then shown.
function answer(response, html) {
  const events = JSON.parse(response.headers.get("HX-Trigger") ?? "{}");
  // A role that was taken away, or a factory that is gone. Reloading now would lose what was typed.
  const isBarred = response.headers.has("HX-Refresh");
  if (isBarred) events.toast = { level: "error", text: "Not saved, as you can no longer edit this. Reload the page to see why." };
  if (!response.ok && !events.toast) {
    const message = new DOMParser().parseFromString(html, "text/html").querySelector("#error-message")?.textContent;
    events.toast = { level: "error", text: `Not saved. ${message ?? `The server answered ${response.status}.`}` };
  }
  for (const [type, detail] of Object.entries(events)) document.dispatchEvent(new CustomEvent(type, { detail }));
  return response.status === 200 && !isBarred ? html : null;
}

// `values` is called when its turn comes. The server takes a request's id only once.
export function send(url, values, then = (html) => html) {
  const turn = tail.then(async () => {
    const body = new URLSearchParams(values());
    body.set("request", crypto.getRandomValues(new Uint32Array(4)).join("-"));
    return then(await deliver(url, body));
  });
  tail = turn.catch(reportError);
  return hold(turn);
}

export async function settled() {
  while (waiting.size) await Promise.allSettled(waiting);
}

// Debug, Publish and the other view must see every edit.
document.addEventListener(
  "click",
  (event) => {
    const link = event.target.closest("#page :is(a[data-pane], a[data-view])");
    if (!link || !waiting.size) return;
    event.preventDefault();
    event.stopPropagation();
    settled().then(() => link.click());
  },
  true,
);
addEventListener("beforeunload", (event) => waiting.size && event.preventDefault());
