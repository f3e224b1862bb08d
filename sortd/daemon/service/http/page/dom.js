// Builds the page from nodes. No string is ever parsed as HTML, so a name stays text.

const SVG = "http://www.w3.org/2000/svg";

/** `el("button.primary", {onclick}, "Start")`. Children may be nodes, text, lists or nothing. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  if (children[0]?.constructor === Object) {
    const { style = {}, ...properties } = children.shift();
    for (const [name, value] of Object.entries(style)) node.style.setProperty(name, value);
    Object.assign(node, properties);
  }
  node.classList.add(...classes.filter(Boolean));
  return fill(node, children);
}

export function svg(tag, attributes, ...children) {
  const node = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

/**
 * Fills a node with `draw(data)` only if the data has changed, so that a button is not replaced
 * under a finger.
 */
export function redraw(node, data, draw) {
  const key = JSON.stringify(data);
  if (node.drawn === key) return;
  node.drawn = key;
  fill(node, draw(data));
}

/** Shows a list, keeping the node of each item that was there before: its picture stays loaded. */
export function redrawList(node, items, keyOf, draw) {
  const before = new Map([...node.children].map((child) => [child.key, child]));
  const wanted = items.map((item) => {
    const key = keyOf(item);
    return before.get(key) ?? Object.assign(draw(item), { key });
  });
  const kept = new Set(wanted);
  for (const child of [...node.children]) if (!kept.has(child)) child.remove();
  wanted.forEach((child, index) => {
    if (node.children[index] !== child) node.insertBefore(child, node.children[index] ?? null);
  });
}
