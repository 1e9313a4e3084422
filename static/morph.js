// Update an element to match new HTML while touching as little as possible, so that scroll
// positions, focus, selected text, open <details> and ticked boxes survive.

const KEPT_BY_USER = { DETAILS: "open", DIALOG: "open" };

// A form's fields hide its members: with a field named "id", form.id is that field.
export function own(node) {
  if (!(node instanceof HTMLFormElement)) return node;
  return new Proxy(HTMLFormElement.prototype, {
    get(members, name) {
      const member = Reflect.get(members, name, node);
      return typeof member === "function" ? member.bind(node) : member;
    },
  });
}

const idOf = (node) => own(node)?.id;

export function morph(old, next) {
  if (!(old instanceof Element)) {
    if (old.data !== next.data && !getSelection().containsNode(old, true)) old.data = next.data;
    return;
  }
  if (own(old).hasAttribute("data-keep") || own(old).isEqualNode(next)) return;
  morphAttributes(own(old), own(next));
  if (old instanceof HTMLSelectElement) morphOptions(old, next);
  else morphChildren(own(old), own(next));
}

// Options are matched by place, so a choice must follow its value. A new choice of the server's wins.
function morphOptions(old, next) {
  const values = (select, state) => [...select.options].filter((option) => option[state]).map((option) => option.value);
  const drawn = values(next, "defaultSelected");
  const isNew = String(drawn) !== String(values(old, "defaultSelected"));
  const offered = [...next.options].map((option) => option.value);
  const kept = values(old, "selected").filter((value) => offered.includes(value));
  const chosen = isNew || !(kept.length || old.multiple) ? drawn : kept;
  morphChildren(old, next);
  for (const option of old.options) {
    if (option.selected !== chosen.includes(option.value)) option.selected = !option.selected;
  }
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
  const wanted = new Set([...next.children].map(idOf));
  const byId = new Map();
  for (const child of [...old.children].filter(idOf)) {
    if (wanted.has(idOf(child))) byId.set(idOf(child), child);
    else own(child).remove();
  }
  let cursor = old.firstChild;
  for (const child of [...next.childNodes]) {
    const match = idOf(child) ? byId.get(idOf(child)) : idOf(cursor) ? null : cursor;
    if (own(match)?.nodeName !== own(child).nodeName) {
      old.insertBefore(child, cursor);
      continue;
    }
    // Moving an element would drop its focus, so what lies before it goes instead.
    while (cursor !== match) cursor = discard(own(cursor), byId);
    cursor = own(match).nextSibling;
    byId.delete(idOf(match));
    morph(match, child);
  }
  while (cursor) cursor = discard(own(cursor), byId);
}

function discard(node, byId) {
  const following = node.nextSibling;
  byId.delete(node.id);
  node.remove();
  return following;
}
