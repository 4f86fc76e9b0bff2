import { EbbError, invalid, messageOf } from '../errors.js';
import { Reader } from '../wire/reader.js';
import type { ReadField } from '../wire/results.js';
import { checkText } from '../wire/writer.js';
import { fromJson, toJson } from './json-text.js';

/** Turns values into bytes and back. */
export interface Codec<T> {
  /** Stored with the state, so that a program that expects another encoding is refused. Unset matches any. */
  readonly name?: string;
  /** False: the bytes do not sort as the values do, so range bounds are refused. Default: true. */
  readonly ordered?: boolean;
  /** A string is stored as UTF-8. */
  encode(value: T): Uint8Array | string;
  /** The bytes are yours to keep. */
  decode(bytes: Buffer): T;
}

const UTF8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

const BYTES: Codec<Uint8Array> = {
  encode(value) {
    if (value instanceof Uint8Array) return value;
    throw new Error(`Expected a Uint8Array, and got a value of type ${typeof value}.`);
  },
  decode: (stored) => stored,
};

const STRING: Codec<string> = {
  name: 'string',
  encode(value) {
    if (typeof value !== 'string')
      throw new Error(`Expected a string, and got a value of type ${typeof value}.`);
    return value;
  },
  decode: (stored) => UTF8.decode(stored),
};

const JSON_TEXT: Codec<unknown> = {
  name: 'json',
  ordered: false,
  encode: toJson,
  decode: (stored) => fromJson(UTF8.decode(stored)),
};

export function bytes(): Codec<Uint8Array> {
  return BYTES;
}

export function string(): Codec<string> {
  return STRING;
}

/** Plain data as JSON. What would not come back equal is refused. The type is your word: nothing checks it. */
export function json<T = unknown>(): Codec<T> {
  return JSON_TEXT as Codec<T>;
}

/** A codec as the operations use it: its errors are typed, and text is read without a copy of its bytes. */
export class FieldCodec<T> {
  readonly isOrdered: boolean;
  private readonly isText: boolean;

  constructor(private readonly codec: Codec<T>) {
    if (typeof codec?.encode !== 'function' || typeof codec.decode !== 'function') {
      throw invalid('Expected a codec, such as json(), string() or bytes().', 'INVALID_DESCRIPTOR');
    }
    this.isOrdered = codec.ordered !== false;
    this.isText = codec === (STRING as Codec<unknown>) || codec === JSON_TEXT;
  }

  encode(value: T): Uint8Array | string {
    try {
      const encoded = this.codec.encode(value);
      if (typeof encoded === 'string') checkText(encoded);
      return encoded;
    } catch (cause) {
      throw codecFailed('encode a value', cause);
    }
  }

  /** The value as a write and a read would give it. */
  copy(value: T): T {
    return this.read(Reader.around(Buffer.from(this.encode(value))));
  }

  readonly read: ReadField<T> = (reader) => {
    try {
      return this.codec.decode(this.isText ? reader.view() : reader.copy());
    } catch (cause) {
      throw codecFailed('decode what is stored', cause);
    }
  };
}

function codecFailed(job: string, cause: unknown): EbbError {
  const message = `The codec could not ${job}: ${messageOf(cause)}`;
  return new EbbError('INVALID_ARGUMENT', 'CODEC_FAILED', message, { cause });
}
