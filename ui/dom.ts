export type Child = Node | string | false | undefined | Child[];

/** Builds an element. A string is always text, never markup. */
export function h(tag: string, attributes: Record<string, string> = {}, ...children: Child[]): HTMLElement {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) setAttribute(element, name, value);
  element.append(...flatten(children));
  return element;
}

function flatten(children: Child[]): (Node | string)[] {
  return children.flatMap((child) => (Array.isArray(child) ? flatten(child) : child || []));
}

function setAttribute(element: HTMLElement, name: string, value: string): void {
  // The content policy forbids the attribute, and allows the property.
  if (name === 'style') element.style.cssText = value;
  else element.setAttribute(name, value);
}

/** Makes `parent` hold `children`, keeping the elements that it can, so that focus and selection outlive an update. */
export function show(parent: HTMLElement, ...children: Child[]): void {
  patchChildren(parent, h('div', {}, children));
}

function patchChildren(current: HTMLElement, wanted: HTMLElement): void {
  const fresh = [...wanted.childNodes];
  for (const [index, node] of fresh.entries()) {
    const old = current.childNodes[index];
    if (!old) current.append(node);
    else if (keyOf(old) !== keyOf(node)) old.before(node);
    else if (old.nodeName !== node.nodeName) old.replaceWith(node);
    else if (old instanceof HTMLElement && node instanceof HTMLElement) patch(old, node);
    else if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
  }
  while (current.childNodes.length > fresh.length) current.lastChild?.remove();
}

/** An element with a `data-key` is never turned into another. */
function keyOf(node: Node): string | undefined {
  return node instanceof HTMLElement ? node.dataset.key : undefined;
}

function patch(current: HTMLElement, wanted: HTMLElement): void {
  if (current.isEqualNode(wanted)) return;
  // `open` is the reader's own choice.
  for (const name of current.getAttributeNames()) {
    if (name !== 'open' && !wanted.hasAttribute(name)) current.removeAttribute(name);
  }
  for (const { name, value } of wanted.attributes) {
    if (current.getAttribute(name) !== value) setAttribute(current, name, value);
  }
  patchChildren(current, wanted);
}
