import { type Duration, toMilliseconds, toTimeoutMs } from '../duration.js';
import type { States } from '../state/definitions.js';
import type { Positions } from '../store/declaration.js';
import type { StoreOwner } from '../store/owner.js';
import { checkLimit } from '../wire/step.js';
import type { Sink, Source } from './source.js';

/** Lets a runner keep positions of its own beside the inputs'. */
export type WorkerClaim = Pick<StoreOwner<States>, 'epoch' | 'positions' | 'setPosition' | 'commit'>;

export interface WorkerOptions<O, Raws> {
  /** One worker per store, and typically one store per partition. */
  readonly store: string;
  /** A source for each of the job's inputs. */
  readonly sources: { readonly [N in keyof Raws]: Source<Raws[N]> };
  readonly sink?: Sink<O>;
  /** How many records may be in hand at once. Default: 1,024. */
  readonly concurrency?: number;
  /** Default: 100 ms. */
  readonly commitEvery?: Duration;
  /** Commit sooner, after this many records and events. Default: 50,000. */
  readonly commitRecords?: number;
  /** A record dated further ahead of the clock is rejected. Default: 10 minutes; at most the server's limit. */
  readonly maxAhead?: Duration;
  /** Apply declarations that differ from the stored ones. */
  readonly update?: boolean;
  /** Called after each claim, before anything is read. */
  onClaim?(claim: WorkerClaim): void | Promise<void>;
  /** Called once a commit is on disk. The next commit waits for it. */
  onCommit?(positions: Positions): void | Promise<void>;
  /** Called with the cause each time that the worker is going to claim again and replay. */
  onRetry?(error: Error): void;
}

export interface Settings {
  readonly store: string;
  readonly sources: Readonly<Record<string, Source>>;
  readonly sink: Sink<unknown> | undefined;
  readonly concurrency: number;
  readonly commitEveryMs: number;
  readonly commitRecords: number;
  readonly maxAheadMs: number;
  readonly update: boolean | undefined;
  afterCommit(moved: Positions, all: Positions): Promise<void>;
}

export function settingsOf<O, Raws>(options: WorkerOptions<O, Raws>, onCommitted?: () => void): Settings {
  const sources = options.sources as Settings['sources'];
  return {
    store: options.store,
    sources,
    sink: options.sink,
    concurrency: checkLimit('concurrency', options.concurrency ?? 1024),
    commitEveryMs: toTimeoutMs(options.commitEvery ?? '100ms', 'commitEvery'),
    commitRecords: checkLimit('commitRecords', options.commitRecords ?? 50_000),
    maxAheadMs: toMilliseconds(options.maxAhead ?? '10m', 'maxAhead'),
    update: options.update,
    async afterCommit(moved, all) {
      if (moved.size > 0) onCommitted?.();
      for (const [name, position] of moved) await sources[name]?.committed?.(position);
      await options.onCommit?.(all);
    },
  };
}
