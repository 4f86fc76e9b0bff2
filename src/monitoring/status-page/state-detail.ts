import { printable } from '../../base/text.js';
import { count, showAddress, size, span } from '../../host/findings/wording.js';
import { isCollection } from '../../state/schema/descriptor.js';
import { toPlain } from '../../state/schema/plain-descriptor.js';
import { skewOf } from '../../store/skew.js';
import type { Distribution } from '../histogram.js';
import type { SampledState } from './sampler.js';
import type { Fact, StateDetail } from './view.js';

const LATENESS_SHARE = 0.99;

/** Returns a state's details, or undefined if the state has gone since it was sampled. */
export function detailOf(sampled: SampledState, showsKeys: boolean): StateDetail | undefined {
  const { store } = sampled.within;
  if (!store.isServing || !store.metadata.states.has(sampled.state.name)) return undefined;
  const { operations, hotKeys, largestCollections, shardEntries } = skewOf(store, sampled.state.name);
  const detail = { store: store.name, state: sampled.state.name, facts: factsOf(sampled), shardEntries };
  if (!showsKeys) return detail;
  const hottest = hotKeys.map(
    (hot): Fact => [showAddress(hot), `${count((100 * hot.operations) / operations)}%`],
  );
  const largest = largestCollections.map(
    (collection): Fact => [
      showAddress(collection),
      `${count(collection.entries)} · ${size(collection.sizeBytes)}`,
    ],
  );
  return { ...detail, keys: { hottest, largest: isCollection(sampled.state) ? largest : undefined } };
}

function factsOf({ state, cleanedUpBy, cleanupLagMs, lateWrites, lateness }: SampledState): Fact[] {
  const fields = Object.entries(toPlain(state)).filter(([, value]) => value !== undefined);
  const causes = Object.entries(cleanedUpBy).filter(([, entries]) => entries > 0);
  const facts: Fact[] = [
    ['Descriptor', fields.map(([name, value]) => printable(`${name}: ${value}`)).join(', ')],
    [
      'Cleaned up',
      causes.map(([cause, entries]) => `${count(entries)} by ${cause}`).join(', ') || 'nothing yet',
    ],
    ['Cleanup lag', cleanupLagMs > 0 ? span(cleanupLagMs) : 'none'],
  ];
  if (!lateness) return facts;
  const outcomes = `${count(lateWrites.applied)} applied, ${count(lateWrites.dropped)} dropped`;
  return [...facts, ['Late writes', `${outcomes}; ${howLate(lateness)}`]];
}

function howLate({ buckets: { boundaries, counts }, count: all }: Distribution): string {
  let within = 0;
  for (const [index, seconds] of boundaries.entries()) {
    within += counts[index] as number;
    if (within >= LATENESS_SHARE * all) return `99% within ${span(1000 * seconds)}`;
  }
  return `some by over ${span(1000 * Math.max(...boundaries))}`;
}
