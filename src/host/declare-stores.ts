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
      // Such a store is declared where it lives or is out of service, and the others must serve all the same.
      const isAway = err instanceof EbbError && ['STORE_OWNED', 'CORRUPT_STORE'].includes(err.reason);
      if (!isAway)
        throw new Error(`Cannot declare the store ${quote(store)}: ${messageOf(err)}`, { cause: err });
      report(err);
      // The holder may be this server's dead predecessor. One more try, once its lease has run out, tells.
      const retryMs = err.metadata.retry_after_ms;
      if (retryMs)
        host.registry.context.clock.after(
          Number(retryMs) + TIMER_SLACK_MS,
          () => void host.open(store, declaration).catch(report),
        );
    }
  }
}
