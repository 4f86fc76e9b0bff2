import type { Warn } from './errors.js';

const QUIET_MS = 60_000;

/** An outage must not be silent, nor fill the log. */
export function warningsOnStderr(): Warn {
  const said = new Set<string>();
  return ({ message }) => {
    if (said.has(message)) return;
    said.add(message);
    setTimeout(() => said.delete(message), QUIET_MS).unref();
    console.warn(`ebbstore: ${message}`);
  };
}
