// How a declaration differs from a stored state, and the errors that say so.
import { isDeepStrictEqual } from 'node:util';
import { EbbError, quote } from '../../base/errors.js';
import { type Encoding, fieldName, type State } from './descriptor.js';

export const CODEC_FIELDS = ['codec', 'mapKeyCodec'] as const;

/** Ignores a list's cap, which can change and does not affect what the stored bytes mean. */
export function clashingKind(a: Encoding, b: Encoding): 'kind' | 'window' | undefined {
  if (a.kind.type !== b.kind.type || (a.kind.type !== 'list' && !isDeepStrictEqual(a.kind, b.kind)))
    return 'kind';
  return isDeepStrictEqual(a.window, b.window) ? undefined : 'window';
}

/** Returns the first codec field in which the two encodings differ. An empty name matches any codec. */
export function clashingCodec(a: Encoding, b: Encoding): (typeof CODEC_FIELDS)[number] | undefined {
  return CODEC_FIELDS.find((field) => a[field] !== '' && b[field] !== '' && a[field] !== b[field]);
}

/** The declaration that each state last matched, so operations that share a declaration compare it once. */
const lastMatches = new WeakMap<State, Encoding>();

/** Refuses a caller that would misread the state, because it changed after the caller's Open. */
export function checkDeclared(state: State, declared: Encoding | undefined): void {
  if (!declared || lastMatches.get(state) === declared) return;
  const field = clashingKind(state, declared) ?? clashingCodec(state, declared);
  if (field) {
    const remedy = 'It has changed since you opened the store. Open it again with the new declaration.';
    throw mismatch(`State ${quote(state.name)}`, field, state[field], declared[field], remedy);
  }
  lastMatches.set(state, declared);
}

/** Builds a DESCRIPTOR_MISMATCH error that names the innermost differing field, such as `ttl.ttl_ms`. */
export function mismatch(
  subject: string,
  field: string,
  stored: unknown,
  wanted: unknown,
  remedy: string,
): EbbError {
  if (isRecord(stored) && isRecord(wanted)) {
    const inner = Object.keys({ ...stored, ...wanted }).find(
      (name) => stored[name] !== wanted[name],
    ) as string;
    return mismatch(
      subject,
      inner === 'type' ? field : `${field}.${inner}`,
      stored[inner],
      wanted[inner],
      remedy,
    );
  }
  const show = (value: unknown): string => quote(JSON.stringify(value ?? 'none').replaceAll('"', ''));
  return new EbbError(
    'DESCRIPTOR_MISMATCH',
    `${subject} has ${fieldName(field)} ${show(stored)}, and not ${show(wanted)}. ${remedy}`,
  );
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
