import { EbbError, quote } from './errors.js';
import { LIMITS } from './limits.js';

const NAME = new RegExp(`^(?!\\.)[A-Za-z0-9._-]{1,${LIMITS.nameLength}}$`);

/** Throws INVALID_NAME for a bad name. Store names become directory names, so `/` and a leading dot are refused. */
export function checkName(what: 'store' | 'state', name: string): void {
  if (NAME.test(name)) return;
  throw new EbbError(
    'INVALID_NAME',
    `${quote(name)} is not a valid ${what} name. Use 1 to ${LIMITS.nameLength} characters of ` +
      'A-Z a-z 0-9 . _ - and do not start with a dot.',
  );
}

/** Begins the names of the states and positions that ebbstore and its runners keep for themselves. */
export const OWN_PREFIX = 'ebbstore.';
