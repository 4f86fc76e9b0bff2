import { z } from 'zod';
import { LIMITS } from '../../base/limits.js';
import { EMPTY_SLICE, type Slice } from '../../base/slices/slice.js';
import { logFields } from '../../state/positions.js';
import { type Descriptor, label } from '../../state/schema/descriptor.js';
import { floorsSchema } from '../format/header-format.js';
import { jsonBytes, jsonInt64, payloadSchema } from './json-values.js';

const time = z.int('must be a whole number of milliseconds since 1970');
const optionalBytes = jsonBytes.optional().transform((bytes) => bytes ?? EMPTY_SLICE);

export const typeOfLine = z.looseObject(
  { type: z.enum(['store', 'state', 'entry', 'expiry', 'window', 'timer', 'end']).default('entry') },
  'a line must be one JSON object',
);

export const storeLine = z.strictObject({
  version: z.int().optional(),
  name: z.string().max(LIMITS.nameLength).default('import'),
  watermarkInputs: z.array(label).default([]),
  manualClock: z.boolean().default(false),
  clockMs: time.optional(),
  inputs: z.array(z.strictObject({ name: label, timeMs: time.optional(), isIdle: z.boolean() })).default([]),
  watermarkMs: time.optional(),
  eventClockMs: time.optional(),
  reachedMs: time.optional(),
  floors: floorsSchema,
  epoch: z.int().nonnegative().default(0),
  positions: z.array(z.strictObject({ source: label, offset: jsonInt64, ...logFields })).default([]),
});

export const timerLine = z.strictObject({
  key: jsonBytes,
  namespace: optionalBytes,
  time: z.enum(['processing', 'event']),
  timeMs: time,
});

interface Content {
  readonly key: Slice;
  readonly namespace: Slice;
  readonly mapKey?: Slice;
  readonly value: Slice;
}

export interface EntryLine extends Content {
  readonly timestampMs?: number;
  readonly ttlMs?: number;
  readonly sequence?: number;
  readonly appended?: number;
  readonly renewedMs?: number;
  readonly endMs?: number;
  readonly dueMs?: number;
}

export interface ExpiryLine extends Content {
  readonly timestampMs: number;
  readonly expiresAtMs: number;
}

export interface WindowLine extends Pick<Content, 'key' | 'namespace'> {
  readonly startMs: number;
  readonly endMs: number;
  readonly late?: boolean;
  readonly entries: readonly { readonly value: Slice; readonly timestampMs: number }[];
}

export interface StateLines {
  readonly entry: z.ZodType<EntryLine>;
  readonly expiry: z.ZodType<ExpiryLine>;
  readonly window: z.ZodType<WindowLine>;
}

export function linesOf({ kind, scope, timeDomain, window, expiresWhole }: Descriptor): StateLines {
  const onlyFor = (owner: string): z.ZodOptional<z.ZodUndefined> =>
    z.undefined(`goes only with a ${owner}`).optional();
  const listNumber = kind.type === 'list' && !window ? z.int().optional() : onlyFor('list');
  const windowTime = window ? time.optional() : onlyFor('state that has windows');
  const content = {
    state: z.string(),
    key: scope === 'keyed' ? jsonBytes : optionalBytes,
    namespace: optionalBytes,
    mapKey: kind.type === 'map' ? jsonBytes : onlyFor('map'),
    value: payloadSchema(kind),
  };
  return {
    entry: z
      .strictObject({
        ...content,
        timestampMs: timeDomain === 'event' ? time : time.optional(),
        ttlMs: z.int().positive().optional(),
        sequence: listNumber,
        appended: listNumber,
        renewedMs: expiresWhole ? time.optional() : onlyFor('state that expires whole'),
        endMs: windowTime,
        dueMs: windowTime,
        // An export writes this for people to read. An import ignores it, and computes expiry from the clocks.
        expired: z.boolean().optional(),
      })
      .refine(
        (line) => (line.sequence === undefined) === (line.appended === undefined),
        'sequence and appended go together',
      )
      .refine(
        (line) => (line.endMs === undefined) === (line.dueMs === undefined),
        'endMs and dueMs go together',
      ),
    expiry: z.strictObject({ ...content, timestampMs: time, expiresAtMs: time }),
    window: z.strictObject({
      state: content.state,
      key: content.key,
      namespace: content.namespace,
      startMs: time,
      endMs: time,
      late: z.boolean().optional(),
      entries: z
        .array(z.strictObject({ value: content.value, timestampMs: time }))
        .min(1)
        .max(kind.type === 'list' ? Infinity : 1),
    }),
  };
}
