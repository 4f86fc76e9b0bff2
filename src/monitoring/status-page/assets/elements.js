// The page's building blocks. Strings only ever become text nodes.
/** @import { Fact, StateRef, Some } from '../view.js' */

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
  facts.map(([name, text]) =>
    element('div', Object.assign(element('dt', name), { title: name }), element('dd', text)),
  );

/** @type {(ref: StateRef) => HTMLElement} */
export function link({ store, state }) {
  const text = state ? `${store}/${state}` : store;
  return Object.assign(element('a', text), { href: `#${store}/${state ?? ''}` });
}

/**
 * @template Row
 * @param {Some<Row>} list
 * @param {[heading: string, cellOf: (row: Row) => Content, alignment?: 'number'][]} columns
 * @returns {HTMLElement[]}
 */
export function table({ rows, omitted }, columns) {
  if (rows.length === 0) return [element('p.faint', 'None.')];
  const headings = columns.map(([heading, , alignment = '']) => element(`th.${alignment}`, heading));
  const lines = rows.map((row) =>
    element('tr', ...columns.map(([, cellOf, alignment = '']) => element(`td.${alignment}`, cellOf(row)))),
  );
  const shown = element('table', element('thead', element('tr', ...headings)), element('tbody', ...lines));
  if (omitted === 0) return [shown];
  return [shown, element('p.faint', `And ${omitted.toLocaleString('en')} more. The filter finds them.`)];
}
