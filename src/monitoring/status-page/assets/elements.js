// The page's building blocks. Strings only ever become text nodes.
/** @import { Fact, StateRef } from '../view.js' */
import { fragmentWith, fragmentWithFilter } from './address.js';

/** @typedef {Node | string} Content */

/** @type {(id: string) => HTMLElement} */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {string} tag Such as `p`, or `p.faint` with a class.
 * @param {...Content} children
 * @returns {HTMLElement}
 */
export function element(tag, ...children) {
  const [name = '', className] = tag.split('.');
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @type {(facts: readonly Fact[]) => HTMLElement[]} */
export const definitions = (facts) =>
  facts.map(([name, text]) => element('div', element('dt', name), element('dd', text)));

/** @type {(text: string, href: string) => HTMLElement} */
export const anchor = (text, href) => Object.assign(element('a', text), { href });

/** Links to a state's details, or to the rows of a store. @type {(ref: StateRef) => HTMLElement} */
export function link({ store, state }) {
  if (state === undefined) return anchor(store, fragmentWithFilter(`${store}/`));
  return anchor(`${store}/${state}`, fragmentWith({ selected: `${store}/${state}` }));
}

/**
 * Gives `parent` the content, and touches only the nodes that differ. So the keyboard focus stays, and so does a
 * selection for as long as its text is current.
 * @type {(parent: Node, content: readonly Node[]) => void}
 */
export function patch(parent, content) {
  while (parent.childNodes.length > content.length) parent.lastChild?.remove();
  for (const [index, wanted] of content.entries()) {
    const shown = parent.childNodes[index];
    if (!shown) parent.appendChild(wanted);
    else if (shown instanceof Element && wanted instanceof Element && shown.tagName === wanted.tagName) {
      for (const name of shown.getAttributeNames())
        if (!wanted.hasAttribute(name)) shown.removeAttribute(name);
      for (const { name, value } of wanted.attributes)
        if (shown.getAttribute(name) !== value) shown.setAttribute(name, value);
      patch(shown, [...wanted.childNodes]);
    } else if (!shown.isEqualNode(wanted)) shown.replaceWith(wanted);
  }
}
