// What a state is: its kind, TTL, time domain, scope and codecs. Every declaration is validated here into a
// Descriptor, and a store keeps it as a State. plain-descriptor.ts converts to and from the short form that
// people write, and mismatch.ts compares a declaration with the stored state.
import { z } from 'zod';
import { EbbError, quote } from '../../base/errors.js';
import { LIMITS } from '../../base/limits.js';
import { checkName } from '../../base/names.js';
import { windowingSchema } from './windowing.js';

const DURATION_RULE = 'must be a whole number of milliseconds, above 0 and below 2^53';
const duration = z.int(DURATION_RULE).positive(DURATION_RULE);
const count = z.uint32();
export const label = z
  .string()
  .refine(
    (text) => Buffer.byteLength(text) <= LIMITS.labelBytes,
    `must be at most ${LIMITS.labelBytes} bytes`,
  );

function oneOf<const Names extends readonly string[]>(
  ...names: Names
): z.ZodEnum<{ [N in Names[number]]: N }> {
  return z.enum(names, `must be one of: ${names.join(', ')}`);
}

const reducingSchema = z.object({
  type: z.literal('reducing'),
  reducer: oneOf('sum', 'min', 'max'),
  numberType: oneOf('int64', 'double'),
});

const kindSchema = z.discriminatedUnion(
  'type',
  [
    z.object({ type: z.literal('value') }),
    z.object({ type: z.literal('list'), maxLength: count }),
    z.object({ type: z.literal('map'), reducing: reducingSchema.optional() }),
    reducingSchema,
    z.object({ type: z.literal('stats') }),
    z.object({ type: z.literal('decay'), halfLifeMs: duration }),
  ],
  'must be exactly one of value, list, map, reducing, or aggregating with one aggregator',
);

const ttlSchema = z.object({
  ttlMs: duration,
  updateType: oneOf('on-create-and-write', 'on-read-and-write', 'on-create'),
  visibility: oneOf('never-return-expired', 'return-expired'),
  disableBackground: z.boolean(),
  keepExpiredInSnapshots: z.boolean(),
  incrementalEntries: count,
});

const descriptorSchema = z
  .object({
    name: z.string(),
    kind: kindSchema,
    ttl: ttlSchema.optional(),
    timeDomain: oneOf('processing', 'event'),
    scope: oneOf('keyed', 'operator-split', 'operator-union', 'broadcast'),
    notifyOnExpiry: z.boolean(),
    codec: label,
    mapKeyCodec: label.default(''),
    window: windowingSchema.optional(),
    expiresWhole: z.literal(true).optional(),
  })
  .refine(({ window, kind }) => !window || ['list', 'reducing', 'stats'].includes(kind.type), {
    path: ['window'],
    error: 'goes only with a list, a sum, a minimum, a maximum or stats',
  })
  .refine(
    ({ window, kind }) => !window || kind.type !== 'list' || (window.type !== 'rolling' && !kind.maxLength),
    {
      path: ['window'],
      error: 'of a list cannot be rolling, or go with a cap',
    },
  )
  .refine(({ window, scope }) => !window || scope === 'keyed', {
    path: ['window'],
    error: 'goes only with keyed state',
  })
  .refine(
    ({ window, ttl, notifyOnExpiry, expiresWhole }) => !window || !(ttl || notifyOnExpiry || expiresWhole),
    {
      path: ['window'],
      error: 'decides when entries go, so it cannot go with ttl, notify_on_expiry or expires_whole',
    },
  )
  .refine(({ window, timeDomain }) => !window?.allowedLatenessMs || timeDomain === 'event', {
    path: ['window', 'allowedLatenessMs'],
    error: 'goes only with event time',
  })
  .refine(
    ({ expiresWhole, kind, scope }) =>
      !expiresWhole || (['list', 'map'].includes(kind.type) && scope === 'keyed'),
    {
      path: ['expiresWhole'],
      error: 'goes only with a keyed list or map',
    },
  )
  .refine(({ expiresWhole, ttl }) => !expiresWhole || ttl?.visibility !== 'return-expired', {
    path: ['expiresWhole'],
    error: 'cannot go with a visibility that returns expired entries',
  })
  .refine(({ mapKeyCodec, kind }) => mapKeyCodec === '' || kind.type === 'map', {
    path: ['mapKeyCodec'],
    error: 'goes only with a map',
  })
  .refine(({ notifyOnExpiry, ttl }) => !notifyOnExpiry || ttl?.visibility !== 'return-expired', {
    path: ['notifyOnExpiry'],
    error: 'cannot go with a visibility that returns expired entries',
  })
  .refine(({ scope, kind }) => scope !== 'broadcast' || kind.type === 'map', {
    path: ['scope'],
    error: 'of broadcast needs a map',
  })
  .refine(({ scope, kind }) => !scope.startsWith('operator') || (kind.type === 'list' && !kind.maxLength), {
    path: ['scope'],
    error: 'of operator state needs a list with no cap, since rescaling joins such lists',
  });

const optionsSchema = z.object({
  watermarkInputs: z
    .array(label)
    .max(LIMITS.watermarkInputs, `must be at most ${LIMITS.watermarkInputs}`)
    .refine((inputs) => new Set(inputs).size === inputs.length, 'must differ from one another')
    .transform((inputs) => (inputs.length === 0 ? [''] : inputs.toSorted())),
  manualClock: z.boolean(),
});

export type Kind = z.output<typeof kindSchema>;
export type Ttl = z.output<typeof ttlSchema>;
export type Descriptor = z.output<typeof descriptorSchema>;
export type StoreOptions = z.output<typeof optionsSchema>;
export type TimeDomain = Descriptor['timeDomain'];

/** The parts of a descriptor that say what a state's bytes mean. */
export type Encoding = Pick<Descriptor, 'kind' | 'window' | 'codec' | 'mapKeyCodec'>;

/** A declared state. Its id is part of its keys' table prefix, and is never reused for another state. */
export interface State extends Descriptor {
  readonly id: number;
  /** The state's cap was lowered, and some lists may still hold elements beyond it. */
  readonly isBeingTrimmed: boolean;
}

export const DEFAULT_OPTIONS: StoreOptions = { watermarkInputs: [''], manualClock: false };

export function parseDescriptor(input: { readonly name: string }): Descriptor {
  checkName('state', input.name);
  const descriptor = parse(descriptorSchema, input, `State ${quote(input.name)}`);
  const { ttl, window, expiresWhole } = descriptor;
  return { ...descriptor, ttl, window, expiresWhole };
}

export function parseOptions(input: unknown): StoreOptions {
  return parse(optionsSchema, input, 'Store options');
}

export function descriptorOf({ id: _id, isBeingTrimmed: _flag, ...descriptor }: State): Descriptor {
  return descriptor;
}

/** Whether each cell is stored as a header and elements. */
export function isCollection({ kind, window }: Descriptor): boolean {
  return kind.type === 'list' || kind.type === 'map' || window !== undefined;
}

export function closesWindows({ window }: Descriptor): boolean {
  return window !== undefined && window.type !== 'rolling';
}

/** Whether the state queues events, for expiries or for windows. */
export function makesEvents(descriptor: Descriptor): boolean {
  return descriptor.notifyOnExpiry || closesWindows(descriptor);
}

export function isOperatorState({ scope }: Descriptor): boolean {
  return scope === 'operator-split' || scope === 'operator-union';
}

/** Returns how many of its last elements a list keeps, or Infinity if it has no cap. */
export function capOf({ kind }: Descriptor): number {
  return kind.type === 'list' && kind.maxLength > 0 ? kind.maxLength : Infinity;
}

/** Spells a field's name as the proto files do: `ttlMs` becomes `ttl_ms`. */
export function fieldName(name: PropertyKey): string {
  return String(name).replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`);
}

function parse<T>(schema: z.ZodType<T>, input: unknown, subject: string): T {
  const parsed = schema.safeParse(input);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const field = issue?.path.filter((step) => step !== 'type').map(fieldName);
  throw new EbbError('INVALID_DESCRIPTOR', `${subject}: ${field?.join('.')} ${issue?.message}.`);
}
