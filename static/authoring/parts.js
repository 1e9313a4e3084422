// The parts of the editor that the server draws again after each edit.
import { morph } from "../morph.js";
import { send } from "./outbox.js";

const $ = (selector) => document.querySelector(selector);
let latest = 0;

export function draw(html) {
  if (!html) return;
  const template = document.createElement("template");
  template.innerHTML = html;
  const hadFocus = Boolean(document.activeElement.closest("#canvas"));
  for (const next of [...template.content.children]) {
    const old = document.getElementById(next.id);
    if (!old) continue;
    morph(old, next);
    htmx.process(old);
  }
  document.dispatchEvent(new CustomEvent("redrawn", { detail: { hadFocus } }));
}

const where = () => new URLSearchParams({ body: $("#board")?.dataset.body ?? "" });

// `query` may name the `body` to show, or an `activity` or `field` to go to.
export async function redraw(query = {}) {
  const turn = ++latest;
  const address = `${location.pathname}?${new URLSearchParams({ ...Object.fromEntries(where()), ...query })}`;
  const response = await fetch(address, { headers: { "HX-Request": "true" } }).catch(() => null);
  const html = response?.status === 200 && (await response.text());
  if (turn === latest) draw(html);
}

export function ask(gesture, values = {}, then = undefined) {
  const within = new URLSearchParams({ within: $("#board")?.dataset.title ?? "" });
  const url = `${$("#draft-status").dataset.gestures}?${where()}&${within}`;
  const pairs = Object.entries({ gesture, ...values }).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  return send(url, () => pairs, then);
}

export function perform(gesture, values) {
  return ask(gesture, values, (html) => {
    if (!html) return; // it was refused, so a drawing that is under way still holds
    latest++;
    draw(html);
    document.dispatchEvent(new Event("performed"));
  });
}
