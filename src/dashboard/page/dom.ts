/**
 * Describes elements, and changes the document only where it differs, which keeps focus, selection and scroll.
 * A string is always a text node, so nothing from a job is ever read as markup.
 */

type Attribute = string | number | boolean | undefined | ((event: Event) => void);

export interface View {
  readonly tag: string;
  /** `key` tells an element from its siblings as they come and go. Names that start with `on` are handlers. */
  readonly attributes: Readonly<Record<string, Attribute>>;
  readonly children: readonly Child[];
}

export type Child = View | string | false | undefined;

const SVG_TAGS = ['svg', 'path', 'defs', 'marker'];
const shown = new WeakMap<Node, View>();
const names = new WeakMap<Node, string>();

export function h(tag: string, attributes: View['attributes'] = {}, ...children: Child[]): View {
  return { tag, attributes, children };
}

export function byId(id: string): HTMLElement {
  return document.getElementById(id)!;
}

export function render(parent: Element, children: readonly Child[]): void {
  const wanted = new Map<string, View | string>();
  children.forEach((child, place) => {
    if (child === false || child === undefined) return;
    const key = typeof child === 'string' ? undefined : child.attributes.key;
    let name = `${typeof child === 'string' ? '' : child.tag} ${key === undefined ? place : `=${key}`}`;
    while (wanted.has(name)) name += '+';
    wanted.set(name, child);
  });
  const kept = new Map<string, ChildNode>();
  for (const node of [...parent.childNodes]) {
    const name = names.get(node);
    if (name !== undefined && wanted.has(name)) kept.set(name, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [name, child] of wanted) {
    const node = kept.get(name) ?? create(child, name);
    if (typeof child !== 'string') update(node as HTMLElement, child);
    else if (node.nodeValue !== child) node.nodeValue = child;
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create(child: View | string, name: string): ChildNode {
  const node =
    typeof child === 'string'
      ? document.createTextNode(child)
      : SVG_TAGS.includes(child.tag)
        ? document.createElementNS('http://www.w3.org/2000/svg', child.tag)
        : document.createElement(child.tag);
  names.set(node, name);
  return node;
}

function update(element: HTMLElement, view: View): void {
  const before = shown.get(element)?.attributes ?? {};
  for (const name of Object.keys({ ...before, ...view.attributes })) {
    const value = view.attributes[name];
    if (name === 'key' || value === before[name]) continue;
    if (name.startsWith('on')) Reflect.set(element, name, value ?? null);
    // The content security policy forbids the attribute, but not the property.
    else if (name === 'style') element.style.cssText = String(value ?? '');
    else if (value === undefined || value === false) element.removeAttribute(name);
    else element.setAttribute(name, String(value));
  }
  shown.set(element, view);
  render(element, view.children);
}
