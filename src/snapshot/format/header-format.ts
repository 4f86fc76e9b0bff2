import { z } from 'zod';
import { LIMITS } from '../../base/limits.js';
import { logFields, positionToJson } from '../../state/positions.js';
import { descriptorOf, label, parseDescriptor, parseOptions } from '../../state/schema/descriptor.js';
import type { Header } from '../source.js';

const time = z.int();

/** An int64 as a decimal string, since JSON's numbers do not hold 64 bits. */
export const int64Text = z
  .string()
  .regex(/^-?\d{1,19}$/, 'must be a whole number')
  .transform(BigInt)
  .pipe(z.int64());

function distinct<Field extends string>(field: Field): (items: readonly Record<Field, unknown>[]) => boolean {
  return (items) => new Set(items.map((item) => item[field])).size === items.length;
}

export const floorsSchema = z
  .array(
    z.object({ partitioner: z.enum(['murmur2', 'crc32']).optional(), watermarksMs: z.array(time).min(1) }),
  )
  .optional();

const headerSchema = z.object({
  store: z.string().max(LIMITS.nameLength),
  options: z.unknown().transform(parseOptions),
  states: z
    .array(
      z.looseObject({ id: z.uint32(), name: z.string() }).transform(({ id, ...descriptor }) => ({
        ...parseDescriptor(descriptor),
        id,
        isBeingTrimmed: false,
      })),
    )
    .max(LIMITS.statesPerStore)
    .refine(distinct('id'), 'must have distinct ids')
    .refine(distinct('name'), 'must have distinct names'),
  clockMs: time,
  progress: z.object({
    inputs: z
      .array(z.object({ name: label, timeMs: time.optional(), isIdle: z.boolean() }))
      .max(LIMITS.watermarkInputs)
      .refine(distinct('name'), 'must have distinct names'),
    watermarkMs: time.optional(),
    eventClockMs: time.optional(),
    reachedMs: time.optional(),
    floors: floorsSchema,
  }),
  positions: z
    .array(z.object({ source: label, offset: int64Text, ...logFields }))
    .max(LIMITS.positions)
    .refine(distinct('source'), 'must have distinct sources'),
  epoch: z.int().nonnegative(),
  delta: z.object({ wholeStates: z.array(z.uint32()) }).optional(),
});

export function headerToJson(header: Header): Record<string, unknown> {
  return {
    ...header,
    states: header.states.map((state) => ({ id: state.id, ...descriptorOf(state) })),
    positions: header.positions.map(positionToJson),
  };
}

/** Throws if `json` is not a valid header. */
export function headerFromJson(json: unknown): Header {
  return headerSchema.parse(json);
}
