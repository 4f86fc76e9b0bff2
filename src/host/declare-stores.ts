import type { Logger } from 'pino';
import { EbbError, messageOf, quote } from '../base/errors.js';
import type { Declaration } from '../store/declare.js';
import type { Host } from './host.js';

/** A timer can fire a little early by the wall clock. */
const TIMER_SLACK_MS = 100;

/** Opens the stores of the configuration, as a client would. */
export async function declareStores(
  host: Host,
  stores: Iterable<readonly [name: string, declaration: Declaration]>,
  log: Logger,
): Promise<void> {
  for (const [store, declaration] of stores) {
    const report = (err: unknown): void =>
      log.warn({ store, err }, 'A store of the configuration was not declared');
    try {
      await host.open(store, declaration);
    } catch (err) {
      // A store that is held elsewhere or corrupt must not keep the server from serving the others.
      const isAway = err instanceof EbbError && ['STORE_OWNED', 'CORRUPT_STORE'].includes(err.reason);
      if (!isAway)
        throw new Error(`Cannot declare the store ${quote(store)}: ${messageOf(err)}`, { cause: err });
      report(err);
      // The holder may be this server's dead predecessor, so try once more when its lease has expired.
      const retryMs = err.metadata.retry_after_ms;
      if (retryMs)
        host.registry.context.clock.after(
          Number(retryMs) + TIMER_SLACK_MS,
          () => void host.open(store, declaration).catch(report),
        );
    }
  }
}
