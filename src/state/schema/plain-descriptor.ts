// A descriptor as people write it, in a configuration file or an import.
import { z } from 'zod';
import { duration, formatDuration } from '../../base/durations.js';
import { type Descriptor, type Kind, parseDescriptor } from './descriptor.js';
import { WINDOW_TYPES } from './windowing.js';

const RENEWALS = {
  write: 'on-create-and-write',
  'read-and-write': 'on-read-and-write',
  never: 'on-create',
} as const;

const TTL_FIELDS = [
  'renew',
  'returnExpired',
  'backgroundCleanup',
  'keepExpiredInSnapshots',
  'incrementalCleanup',
] as const;

/** YAML and JSON read 1.10 as the number 1.1, so a name that is not a string cannot be trusted. */
export const plainText = z.string(
  'must be text. Put it in quotes if it looks like a number, true, false or null',
);

export const plainDescriptorSchema = z
  .strictObject({
    kind: z.enum(['value', 'list', 'map', 'counters', 'sum', 'min', 'max', 'stats', 'decay']),
    maxLength: z.uint32().optional(),
    reducer: z.enum(['sum', 'min', 'max']).optional(),
    numberType: z.enum(['int64', 'double']).optional(),
    halfLife: duration.optional(),
    window: z.enum(WINDOW_TYPES).optional(),
    size: duration.optional(),
    gap: duration.optional(),
    slide: duration.optional(),
    offset: duration.optional(),
    allowedLateness: duration.optional(),
    ttl: duration.optional(),
    expiresWhole: z.boolean().optional(),
    renew: z.enum(['write', 'read-and-write', 'never']).optional(),
    returnExpired: z.boolean().optional(),
    backgroundCleanup: z.boolean().optional(),
    keepExpiredInSnapshots: z.boolean().optional(),
    incrementalCleanup: z.uint32().optional(),
    time: z.enum(['processing', 'event']).optional(),
    scope: z.enum(['keyed', 'operator-split', 'operator-union', 'broadcast']).optional(),
    notifyOnExpiry: z.boolean().optional(),
    codec: plainText.optional(),
    mapKeyCodec: plainText.optional(),
  })
  .superRefine((plain, context) => {
    const allow = (field: keyof typeof plain, isAllowed: boolean, message: string): void => {
      if (plain[field] !== undefined && !isAllowed)
        context.addIssue({ code: 'custom', path: [field], message });
    };
    allow('maxLength', plain.kind === 'list', 'goes only with a list');
    allow(
      'numberType',
      ['sum', 'min', 'max', 'counters'].includes(plain.kind),
      'goes only with sum, min, max and counters',
    );
    allow('reducer', plain.kind === 'counters', 'goes only with counters');
    allow('mapKeyCodec', plain.kind === 'map' || plain.kind === 'counters', 'goes only with a map');
    allow('halfLife', plain.kind === 'decay', 'goes only with decay');
    for (const field of TTL_FIELDS) allow(field, plain.ttl !== undefined, 'needs a ttl');
    const { window } = plain;
    const slides = window === 'hopping' || window === 'rolling';
    allow(
      'size',
      window !== undefined && window !== 'session',
      'goes only with a tumbling, hopping or rolling window',
    );
    allow('gap', window === 'session', 'goes only with a session window');
    allow('slide', slides, 'goes only with a hopping or rolling window');
    for (const field of ['offset', 'allowedLateness'] as const)
      allow(field, window !== undefined, 'needs a window');

    const need = (field: keyof typeof plain, isNeeded: boolean): void => {
      if (isNeeded && !plain[field])
        context.addIssue({ code: 'custom', path: [field], message: 'is missing' });
    };
    need('halfLife', plain.kind === 'decay');
    need(window === 'session' ? 'gap' : 'size', window !== undefined);
    need('slide', slides);
  });

export type PlainDescriptor = z.output<typeof plainDescriptorSchema>;

export function fromPlain(name: string, plain: PlainDescriptor): Descriptor {
  const descriptor: Descriptor = {
    name,
    kind: kindOf(plain),
    ttl:
      plain.ttl === undefined
        ? undefined
        : {
            ttlMs: plain.ttl,
            updateType: RENEWALS[plain.renew ?? 'write'],
            visibility: plain.returnExpired ? 'return-expired' : 'never-return-expired',
            disableBackground: plain.backgroundCleanup === false,
            keepExpiredInSnapshots: plain.keepExpiredInSnapshots ?? false,
            incrementalEntries: plain.incrementalCleanup ?? 0,
          },
    window: plain.window && {
      type: plain.window,
      sizeMs: plain.size ?? plain.gap ?? 0,
      slideMs: plain.slide ?? 0,
      offsetMs: plain.offset ?? 0,
      allowedLatenessMs: plain.allowedLateness ?? 0,
    },
    expiresWhole: plain.expiresWhole || undefined,
    timeDomain: plain.time ?? usualTime(plain.window),
    scope: plain.scope ?? 'keyed',
    notifyOnExpiry: plain.notifyOnExpiry ?? false,
    codec: plain.codec ?? '',
    mapKeyCodec: plain.mapKeyCodec ?? '',
  };
  return parseDescriptor(descriptor);
}

/** Converts a descriptor to the plain form. Fields that have their default value are left undefined. */
export function toPlain({
  kind,
  window,
  expiresWhole,
  ttl,
  timeDomain,
  scope,
  notifyOnExpiry,
  codec,
  mapKeyCodec,
}: Descriptor): z.input<typeof plainDescriptorSchema> {
  const renew = (['read-and-write', 'never'] as const).find((name) => RENEWALS[name] === ttl?.updateType);
  const counters = kind.type === 'map' ? kind.reducing : undefined;
  const reducing = kind.type === 'reducing' ? kind : counters;
  const shown = (durationMs = 0): string | undefined =>
    durationMs > 0 ? formatDuration(durationMs) : undefined;
  return {
    kind: counters ? 'counters' : kind.type === 'reducing' ? kind.reducer : kind.type,
    reducer: counters?.reducer,
    maxLength: (kind.type === 'list' && kind.maxLength) || undefined,
    numberType: reducing?.numberType === 'double' ? 'double' : undefined,
    halfLife: kind.type === 'decay' ? formatDuration(kind.halfLifeMs) : undefined,
    window: window?.type,
    [window?.type === 'session' ? 'gap' : 'size']: shown(window?.sizeMs),
    slide: shown(window?.slideMs),
    offset: shown(window?.offsetMs),
    allowedLateness: shown(window?.allowedLatenessMs),
    ttl: ttl && formatDuration(ttl.ttlMs),
    expiresWhole,
    renew,
    returnExpired: ttl?.visibility === 'return-expired' || undefined,
    backgroundCleanup: ttl?.disableBackground ? false : undefined,
    keepExpiredInSnapshots: ttl?.keepExpiredInSnapshots || undefined,
    incrementalCleanup: ttl?.incrementalEntries || undefined,
    time: timeDomain === usualTime(window?.type) ? undefined : timeDomain,
    scope: scope === 'keyed' ? undefined : scope,
    notifyOnExpiry: notifyOnExpiry || undefined,
    codec: codec || undefined,
    mapKeyCodec: mapKeyCodec || undefined,
  };
}

/** Windows that close are in event time unless one says otherwise, as in the clients. */
function usualTime(window: PlainDescriptor['window']): Descriptor['timeDomain'] {
  return window === undefined || window === 'rolling' ? 'processing' : 'event';
}

function kindOf({
  kind,
  reducer = 'sum',
  maxLength = 0,
  numberType = 'int64',
  halfLife = 0,
}: PlainDescriptor): Kind {
  switch (kind) {
    case 'list':
      return { type: kind, maxLength };
    case 'counters':
      return { type: 'map', reducing: { type: 'reducing', reducer, numberType } };
    case 'decay':
      return { type: kind, halfLifeMs: halfLife };
    case 'sum':
    case 'min':
    case 'max':
      return { type: 'reducing', reducer: kind, numberType };
    default:
      return { type: kind };
  }
}
