// All that the reader has chosen is in the URL's fragment, so that reload, Back and a copied link keep it. The fragment
// is `#store/state?query`, where the state is the one shown in detail, and `status.ts` describes the query.

/** @type {() => URLSearchParams} */
export function choices() {
  const [, path = '', query] = /^#?([^?]*)(.*)/.exec(location.hash) ?? [];
  const chosen = new URLSearchParams(query);
  // `#store/` is short for a filter.
  if (path !== '') chosen.set(path.endsWith('/') ? 'filter' : 'selected', path);
  return chosen;
}

/**
 * Returns the fragment with some choices replaced. An empty text removes a choice.
 * @type {(changes: Record<string, string | string[]>) => string}
 */
export function fragmentWith(changes) {
  const chosen = choices();
  for (const [name, values] of Object.entries(changes)) {
    chosen.delete(name);
    for (const value of [values].flat()) if (value !== '') chosen.append(name, value);
  }
  const path = chosen.get('selected') ?? '';
  chosen.delete('selected');
  // A bare `#` would scroll to the top.
  return chosen.size > 0 || path === '' ? `#${path}?${chosen}` : `#${path}`;
}

/** @type {(filter: string) => string} */
export function fragmentWithFilter(filter) {
  return fragmentWith({ filter, 'states.page': '', 'stores.page': '', 'jobs.page': '' });
}
