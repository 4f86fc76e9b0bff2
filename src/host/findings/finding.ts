import type { Address } from '../../state/operations/operation.js';
import { showAddress } from './wording.js';

/** Every kind of finding, the most urgent first. `docs/operations/troubleshooting.md` has the remedies in full. */
export const FINDING_KINDS = {
  CHECKPOINTS_FAIL: {
    title: 'Checkpoints fail',
    remedy: 'The log names the cause. Until one succeeds, the newest changes are on this disk alone.',
  },
  ENTRIES_GROW: {
    title: 'Growing with no TTL',
    remedy: 'Give the state a TTL with "ebbstore ttl", or clear each key when it is no longer needed.',
  },
  VALUES_GROW: {
    title: 'Values grow with no TTL',
    remedy: '"ebbstore top" shows the most used keys. Keep such data in a list or map that has a TTL.',
  },
  WATERMARK_STALLED: {
    title: 'The watermark has stalled',
    remedy: 'Nothing expires or closes in event time until it moves. Advance that input, or mark it idle.',
  },
  NO_WATERMARK: {
    title: 'There is no watermark',
    remedy:
      'Nothing expires or closes in event time without one. Have the writer advance it, or run "ebbstore watermark".',
  },
  EVENT_CLOCK_HELD: {
    title: 'A timer holds the event clock',
    remedy: 'Nothing expires or closes past a due timer. Start the worker, or run "ebbstore timers delete".',
  },
  TIMERS_OVERDUE: {
    title: 'Timers are overdue',
    remedy: 'Start the worker, or find out why it is slow. "ebbstore timers list --due" shows them.',
  },
  CLEANUP_BEHIND: {
    title: 'Cleanup is behind',
    remedy: 'Switch background cleanup on, or run "ebbstore sweep". If it is on, lighten the load.',
  },
} as const;

export type FindingKind = keyof typeof FINDING_KINDS;

/** Something in a store that needs an operator's attention. */
export interface Finding {
  readonly kind: FindingKind;
  /** Unset if the finding is about the whole store. */
  readonly state?: string;
  /** Holds no key, so that anyone may see it. */
  readonly detail: string;
  /** The key that causes the trouble, if one does. */
  readonly culprit?: Address;
}

export function detailWithKey({ detail, culprit }: Finding): string {
  return culprit ? `${detail} Its key is ${showAddress(culprit)}` : detail;
}
