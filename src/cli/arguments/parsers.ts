// Parsers for the values of arguments and options.
import { InvalidArgumentError } from 'commander';
import { z } from 'zod';
import { firstProblem } from '../../base/problems.js';
import type { CheckpointRef } from '../../checkpoint/catalog.js';
import { jsonInt64 } from '../../snapshot/jsonl/json-values.js';

export const wholeNumber = z
  .string()
  .regex(/^\d{1,9}$/, 'must be a whole number')
  .transform(Number);
export const count = wholeNumber.refine((value) => value > 0, 'must be at least 1');
export const epochMs = z
  .string()
  .regex(/^-?\d{1,15}$/, 'must be milliseconds since 1970')
  .refine((text) => !/^\d{10}$/.test(text), 'looks like seconds. Give milliseconds')
  .transform(Number);

export function parsedBy<T>(schema: z.ZodType<T>): (text: string) => T {
  return (text) => {
    const parsed = schema.safeParse(text);
    if (parsed.success) return parsed.data;
    throw new InvalidArgumentError(`It ${firstProblem(parsed.error)}.`);
  };
}

export function repeated<T>(parse: (text: string) => T): (text: string, earlier: T[] | undefined) => T[] {
  return (text, earlier) => [...(earlier ?? []), parse(text)];
}

/** Parses STORE@ID, or STORE alone, which leaves the id empty and usually means the store's newest checkpoint. */
export function parseCheckpointRef(text: string): CheckpointRef {
  const [, store, id = ''] = /^([^@]+)(?:@(\d+))?$/.exec(text) ?? [];
  if (store === undefined)
    throw new InvalidArgumentError('Write STORE@ID, or STORE for its newest checkpoint.');
  return { store, id };
}

export interface PositionArgument {
  readonly source: string;
  readonly offset: string;
}

export function parsePosition(text: string): PositionArgument {
  const [, source, offset] = /^(.*)=([^=]+)$/.exec(text) ?? [];
  if (source === undefined) throw new InvalidArgumentError('Write SOURCE=OFFSET.');
  return { source, offset: String(parsedBy(jsonInt64)(offset ?? '')) };
}
