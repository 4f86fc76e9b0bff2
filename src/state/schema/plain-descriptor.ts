// A descriptor as people write it, in a configuration file or an import.
import { z } from 'zod';
import { duration, formatDuration } from '../../base/durations.js';
import { type Descriptor, type Kind, parseDescriptor } from './descriptor.js';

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
    kind: z.enum(['value', 'list', 'map', 'sum', 'min', 'max', 'stats', 'decay']),
    maxLength: z.uint32().optional(),
    numberType: z.enum(['int64', 'double']).optional(),
    halfLife: duration.optional(),
    ttl: duration.optional(),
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
    allow('numberType', ['sum', 'min', 'max'].includes(plain.kind), 'goes only with sum, min and max');
    allow('mapKeyCodec', plain.kind === 'map', 'goes only with a map');
    allow('halfLife', plain.kind === 'decay', 'goes only with decay');
    for (const field of TTL_FIELDS) allow(field, plain.ttl !== undefined, 'needs a ttl');
    if (plain.kind === 'decay' && !plain.halfLife)
      context.addIssue({ code: 'custom', path: ['halfLife'], message: 'is missing' });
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
    timeDomain: plain.time ?? 'processing',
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
  ttl,
  timeDomain,
  scope,
  notifyOnExpiry,
  codec,
  mapKeyCodec,
}: Descriptor): z.input<typeof plainDescriptorSchema> {
  const renew = (['read-and-write', 'never'] as const).find((name) => RENEWALS[name] === ttl?.updateType);
  return {
    kind: kind.type === 'reducing' ? kind.reducer : kind.type,
    maxLength: (kind.type === 'list' && kind.maxLength) || undefined,
    numberType: kind.type === 'reducing' && kind.numberType === 'double' ? 'double' : undefined,
    halfLife: kind.type === 'decay' ? formatDuration(kind.halfLifeMs) : undefined,
    ttl: ttl && formatDuration(ttl.ttlMs),
    renew,
    returnExpired: ttl?.visibility === 'return-expired' || undefined,
    backgroundCleanup: ttl?.disableBackground ? false : undefined,
    keepExpiredInSnapshots: ttl?.keepExpiredInSnapshots || undefined,
    incrementalCleanup: ttl?.incrementalEntries || undefined,
    time: timeDomain === 'event' ? timeDomain : undefined,
    scope: scope === 'keyed' ? undefined : scope,
    notifyOnExpiry: notifyOnExpiry || undefined,
    codec: codec || undefined,
    mapKeyCodec: mapKeyCodec || undefined,
  };
}

function kindOf({ kind, maxLength = 0, numberType = 'int64', halfLife = 0 }: PlainDescriptor): Kind {
  switch (kind) {
    case 'list':
      return { type: kind, maxLength };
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
