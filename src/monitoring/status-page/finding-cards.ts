// Arranges the findings of all stores for the page, and says why a state grows.
import { detailWithKey, FINDING_KINDS, type FindingKind } from '../../host/findings/finding.js';
import { shrinksInEventTime } from '../../host/findings/store-history.js';
import { WAITING_STATE } from '../../job/plan/waiting-state.js';
import type { Survey } from '../observer.js';
import type { SampledState } from './sampler.js';
import type { FindingCase, FindingView } from './view.js';

const MAX_CASES = 3;
/** The findings about a store that keep its states in event time from shrinking. */
const STOPS_EVENT_TIME: readonly FindingKind[] = ['EVENT_CLOCK_HELD', 'WATERMARK_STALLED', 'NO_WATERMARK'];

const DISK_FULL = {
  title: 'The disk is full',
  remedy: 'Writes that add data are refused until there is room. Reads, deletes and cleanup go on.',
};
const OUT_OF_SERVICE = {
  title: 'Out of service',
  remedy: 'The log names the cause. A store that is damaged has to be restored or dropped.',
};

/** Returns a card for each kind of finding that has cases, the most urgent first. */
export function findingCards(
  { stores, outOfService }: Survey,
  isDiskFull: boolean,
  showsKeys: boolean,
): FindingView[] {
  const card = (texts: Omit<FindingView, 'cases'>, cases: readonly FindingCase[]): FindingView => ({
    ...texts,
    cases: { rows: cases.slice(0, MAX_CASES), omitted: Math.max(0, cases.length - MAX_CASES) },
  });
  const casesOf = (kind: string): FindingCase[] =>
    stores.flatMap(({ store, findings }) =>
      findings
        .filter((finding) => finding.kind === kind)
        .map((finding) => ({
          store: store.name,
          state: finding.state,
          detail: showsKeys ? detailWithKey(finding) : finding.detail,
        })),
    );
  const silent = outOfService.map((store) => ({ store, detail: 'it answers no calls.' }));
  const cards = [
    card(OUT_OF_SERVICE, silent),
    ...Object.entries(FINDING_KINDS).map(([kind, texts]) => card(texts, casesOf(kind))),
  ].filter(({ cases }) => cases.rows.length > 0);
  return isDiskFull ? [card(DISK_FULL, []), ...cards] : cards;
}

/** Returns the title of the finding that keeps the state from shrinking, if there is one. */
export function troubleOf({ state, within, entries, findings }: SampledState): string | undefined {
  const isStoppedBy = (kind: FindingKind): boolean => within.findings.some((found) => found.kind === kind);
  const stopped = entries > 0 && shrinksInEventTime(state) ? STOPS_EVENT_TIME.find(isStoppedBy) : undefined;
  const kind = stopped ?? findings[0]?.kind;
  return kind && FINDING_KINDS[kind].title;
}

/** Explains the growth of a state for which `troubleOf` finds nothing. Returns '' if there is nothing to say. */
export function causeOfGrowth({ state, keepsGrowing, isCleanedUp }: SampledState): string {
  if (!keepsGrowing) return '';
  if (state.name === WAITING_STATE.name) return 'Records wait for the watermark';
  if (state.window) return isCleanedUp ? 'More windows open than end' : 'Its windows are still open';
  if (isCleanedUp) return 'More is added than expires';
  return state.ttl ? 'Nothing has expired lately' : '';
}
