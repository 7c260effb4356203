// Builds nodes. A string only ever becomes a text node, so no log can add markup.

// What would hide or reorder part of a text that a person is about to approve.
const UNSEEN =
  /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\u{e0000}-\u{e007f}]/gu;

const spelled = (mark) => `⟨U+${mark.codePointAt(0).toString(16).toUpperCase().padStart(4, 0)}⟩`;

/** Replace a node's children. Lists are flattened, and false, null and "" left out. */
export function fill(node, ...children) {
  const kept = children.flat(Infinity).filter((child) => child || child === 0);
  node.replaceChildren(
    ...kept.map((child) => (child instanceof Node ? child : `${child}`.replace(UNSEEN, spelled))),
  );
  return node;
}

function builders(namespace) {
  const builder =
    (tag) =>
    (...children) => {
      const node = document.createElementNS(namespace, tag);
      const attributes = children[0]?.constructor === Object ? children.shift() : {};
      for (const [name, value] of Object.entries(attributes)) {
        if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
        else if (value !== false && value != null)
          node.setAttribute(name, value === true ? "" : value);
      }
      return fill(node, children);
    };
  return new Proxy({}, { get: (_, tag) => builder(tag) });
}

/** `html.p({ class: "note" }, "text", child)`. The attributes are optional. */
export const html = builders("http://www.w3.org/1999/xhtml");
export const svg = builders("http://www.w3.org/2000/svg");
