import { isDeepStrictEqual } from 'node:util';
import { EbbError, quote } from '../../base/errors.js';
import type { Floor, Progress } from '../../state/metadata.js';
import { descriptorOf, type State } from '../../state/schema/descriptor.js';
import type { Session } from '../../state/session.js';
import { addState } from '../../store/declare.js';
import type { Header } from '../source.js';

export function sourcesConflict(message: string): EbbError {
  return new EbbError('SOURCES_CONFLICT', message);
}

/** Merges a source's options, descriptors and clocks into the store that is being built. */
export function mergeHeader(session: Session, header: Header, isFirst: boolean): void {
  const { options, progress, ownership } = session.metadata;
  const source = `source ${quote(header.store)}`;
  if (!isFirst && !isDeepStrictEqual(options, header.options)) {
    throw sourcesConflict(
      `The options of ${source} differ from an earlier source's. Make them agree with Open.`,
    );
  }
  for (const state of header.states) {
    const known = session.metadata.states.get(state.name);
    if (!known) addState(session, descriptorOf(state));
    else session.setState(mergedState(known, state, source));
  }
  // Use the latest clock, since an earlier one could revive entries that had expired in a source.
  session.nowMs = isFirst ? header.clockMs : Math.max(session.nowMs, header.clockMs);
  session.change({
    options: header.options,
    progress: isFirst ? header.progress : lowerProgress(progress, header.progress),
    ownership: { epoch: Math.max(ownership.epoch, header.epoch), ownerId: '' },
  });
}

/**
 * The merged watermark is the lowest of the sources', so that none of their unread records is late. This notes the
 * sources' own, so that time moves back for no key. Give a partitioner only if the sources are its partitions, in order.
 */
export function noteFloors(
  session: Session,
  sources: readonly Progress[],
  partitioner: Floor['partitioner'],
): void {
  const { progress } = session.metadata;
  const allMs = sources.map((source) => reachedBy(source) ?? -Number.MAX_SAFE_INTEGER);
  const own = partitioner ? { partitioner, watermarksMs: allMs } : { watermarksMs: [Math.max(...allMs)] };
  const distinct = new Map(
    [...sources.flatMap(({ floors = [] }) => floors), own].map((floor) => [JSON.stringify(floor), floor]),
  );
  const mergedMs = reachedBy(progress) ?? -Number.MAX_SAFE_INTEGER;
  const floors = [...distinct.values()].filter(({ watermarksMs }) =>
    watermarksMs.some((each) => each > mergedMs),
  );
  if (floors.length > 0) session.change({ progress: { ...progress, floors } });
}

function mergedState(known: State, other: State, source: string): State {
  // Stores of one job differ in `mapKeyCodec` if some were created by a client that names no codec for map keys.
  const unnamed = known.mapKeyCodec === '' || other.mapKeyCodec === '' ? { mapKeyCodec: '' } : {};
  const merged = { ...known, ...unnamed };
  if (isDeepStrictEqual(descriptorOf(merged), descriptorOf({ ...other, ...unnamed }))) return merged;
  throw sourcesConflict(
    `State ${quote(other.name)} of ${source} differs from an earlier source's. Make them agree with Open.`,
  );
}

function lowerProgress(a: Progress, b: Progress): Progress {
  const others = new Map(b.inputs.map((input) => [input.name, input]));
  return {
    inputs: a.inputs.flatMap(({ name, timeMs, isIdle }) => {
      const other = others.get(name);
      if (!other) return [];
      const merged = { name, timeMs: lower(timeMs, other.timeMs), isIdle: isIdle && other.isIdle };
      // An input with neither a time nor idleness has not reported.
      return merged.isIdle || merged.timeMs !== undefined ? [merged] : [];
    }),
    watermarkMs: lower(a.watermarkMs, b.watermarkMs),
    eventClockMs: lower(a.eventClockMs, b.eventClockMs),
    reachedMs: (a.reachedMs ?? b.reachedMs) === undefined ? undefined : lower(reachedBy(a), reachedBy(b)),
  };
}

/** Returns the time up to which some key may have had its events. */
function reachedBy({ reachedMs, watermarkMs }: Progress): number | undefined {
  return reachedMs === undefined ? watermarkMs : Math.max(reachedMs, watermarkMs ?? reachedMs);
}

/** Returns the earlier time. Undefined counts as earlier than any time. */
function lower(a: number | undefined, b: number | undefined): number | undefined {
  return a === undefined || b === undefined ? undefined : Math.min(a, b);
}
