// Update an element to match new HTML while touching as little as possible, so that scroll
// positions, focus, selected text, open <details> and ticked boxes survive.

const KEPT_BY_USER = { DETAILS: "open", DIALOG: "open" };

export function morph(old, next) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== next.data && !getSelection().containsNode(old, true)) old.data = next.data;
    return;
  }
  if (old.hasAttribute("data-keep")) return;
  morphAttributes(old, next);
  morphChildren(old, next);
}

function morphAttributes(old, next) {
  const kept = (name) => name === KEPT_BY_USER[old.tagName] || (name === "style" && old.matches(".menu > div"));
  for (const { name } of [...old.attributes]) {
    if (!kept(name) && !next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (!kept(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

function morphChildren(old, next) {
  const wanted = new Set([...next.children].map((child) => child.id));
  const byId = new Map();
  for (const child of [...old.children].filter((child) => child.id)) {
    if (wanted.has(child.id)) byId.set(child.id, child);
    else child.remove();
  }
  let cursor = old.firstChild;
  for (const child of [...next.childNodes]) {
    const match = child.id ? byId.get(child.id) : cursor?.id ? null : cursor;
    if (match?.nodeName !== child.nodeName) {
      old.insertBefore(child, cursor);
      continue;
    }
    // Moving an element would drop its focus, so what lies before it goes instead.
    while (cursor !== match) cursor = discard(cursor, byId);
    cursor = match.nextSibling;
    byId.delete(match.id);
    morph(match, child);
  }
  while (cursor) cursor = discard(cursor, byId);
}

function discard(node, byId) {
  const following = node.nextSibling;
  byId.delete(node.id);
  node.remove();
  return following;
}
