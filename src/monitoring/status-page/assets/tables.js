// Draws a table, with the links that sort it, turn its pages and list a job's partitions.
/** @import { RowHead, TableName, TableView } from '../view.js' */
/** @import { Content } from './elements.js' */
import { choices, fragmentWith } from './address.js';
import { anchor, element, link } from './elements.js';

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} heading
 * @property {string} [sort] The name by which the server sorts this column.
 * @property {boolean} [isNumber]
 * @property {(row: Row) => Content} cellOf
 */

/** Each table's rows as they were last ordered, and by which column. @type {Map<string, { sort: string, ids: string[] }>} */
const orders = new Map();

/**
 * @template {object} Cells
 * @param {TableName} name
 * @param {TableView<Cells>} view
 * @param {string} firstHeading
 * @param {Column<Cells>[]} columns The columns after the first, which names the row.
 * @returns {HTMLElement[]}
 */
export function table(name, view, firstHeading, columns) {
  const headings = [{ heading: firstHeading, sort: 'name' }, ...columns].map((column) =>
    headingOf(name, view.sort, column),
  );
  const bodies = inPlace(name, view).map((row) => {
    const cells = columns.map(({ heading, isNumber, cellOf }) => {
      const cell = element(isNumber ? 'td.number' : 'td', cellOf(row));
      cell.dataset.label = heading;
      return cell;
    });
    const line = element(row.isPartition ? 'tr.partition' : 'tr', element('td', nameOf(name, row)), ...cells);
    if (row.skew === undefined) return element('tbody', line);
    const skew = Object.assign(element('td', row.skew), { colSpan: headings.length });
    return element('tbody.job', line, element('tr.skew', skew));
  });
  return [element('table', element('thead', element('tr', ...headings)), ...bodies), ...pager(name, view)];
}

/**
 * Keeps the order in which the rows were first shown, until the reader sorts again or other rows arrive. Otherwise
 * a table that is sorted by a changing number would move under the pointer.
 * @type {<Cells>(name: TableName, view: TableView<Cells>) => readonly (RowHead & Cells)[]}
 */
function inPlace(name, { rows, sort }) {
  const known = orders.get(name);
  if (
    known?.sort === sort &&
    known.ids.length === rows.length &&
    rows.every(({ id }) => known.ids.includes(id))
  )
    return rows.toSorted((a, b) => known.ids.indexOf(a.id) - known.ids.indexOf(b.id));
  orders.set(name, { sort, ids: rows.map(({ id }) => id) });
  return rows;
}

/** @type {(name: TableName, current: string, column: Omit<Column<never>, 'cellOf'>) => HTMLElement} */
function headingOf(name, current, { heading, sort, isNumber }) {
  if (sort === undefined) return element('th.fixed', heading);
  // A first click puts the largest or the worst on top.
  const [first, second] = sort === 'name' ? [sort, `-${sort}`] : [`-${sort}`, sort];
  const href = fragmentWith({ [`${name}.sort`]: current === first ? second : first, [`${name}.page`]: '' });
  const cell = element(isNumber ? 'th.number' : 'th', anchor(heading, href));
  if (current === first || current === second) cell.ariaSort = current === sort ? 'ascending' : 'descending';
  return cell;
}

/** @type {(name: TableName, row: RowHead & { state?: string }) => HTMLElement} */
function nameOf(name, { id, store, state, skew }) {
  if (skew === undefined) return link({ store, state });
  const expanded = choices().getAll(`${name}.expand`);
  const isExpanded = expanded.includes(id);
  const toggled = isExpanded ? expanded.filter((other) => other !== id) : [...expanded, id];
  const toggle = anchor(state === undefined ? store : id, fragmentWith({ [`${name}.expand`]: toggled }));
  toggle.ariaExpanded = String(isExpanded);
  return toggle;
}

/** @type {(name: TableName, view: TableView<unknown>) => HTMLElement[]} */
function pager(name, { page, pages }) {
  if (pages === 1) return [];
  /** @type {(text: string, to: number) => HTMLElement} */
  const turn = (text, to) =>
    to < 1 || to > pages
      ? element('span.faint', text)
      : anchor(text, fragmentWith({ [`${name}.page`]: String(to) }));
  return [
    element(
      'nav',
      turn('Previous', page - 1),
      element('span', `Page ${page} of ${pages}`),
      turn('Next', page + 1),
    ),
  ];
}
