import { EbbError, invalid, messageOf } from '../errors.js';
import type { ReadField } from '../wire/results.js';

/** Turns values into bytes and back. */
export interface Codec<T> {
  /** Stored with the state, so that a program that expects another encoding is refused. Unset matches any. */
  readonly name?: string;
  /** A string is stored as UTF-8. */
  encode(value: T): Uint8Array | string;
  /** The bytes are yours to keep. */
  decode(bytes: Buffer): T;
}

const BYTES: Codec<Uint8Array> = { encode: (value) => value, decode: (stored) => stored };

const STRING: Codec<string> = {
  name: 'string',
  encode: (value) => value,
  decode: (stored) => stored.toString(),
};

const JSON_TEXT: Codec<unknown> = {
  name: 'json',
  encode(value) {
    const text = JSON.stringify(value);
    if (text === undefined) throw invalid(`JSON cannot hold a value of type ${typeof value}.`);
    return text;
  },
  decode: (stored) => JSON.parse(stored.toString()),
};

export function bytes(): Codec<Uint8Array> {
  return BYTES;
}

export function string(): Codec<string> {
  return STRING;
}

/** Plain JSON in UTF-8, as `JSON.stringify` writes it. The type is your word: nothing checks it. */
export function json<T = unknown>(): Codec<T> {
  return JSON_TEXT as Codec<T>;
}

/** A codec as the operations use it: its errors are typed, and text is read without a copy of its bytes. */
export class FieldCodec<T> {
  private readonly decode: ReadField<unknown>;

  constructor(private readonly codec: Codec<T>) {
    if (typeof codec?.encode !== 'function' || typeof codec.decode !== 'function') {
      throw invalid('Expected a codec, such as json(), string() or bytes().', 'INVALID_DESCRIPTOR');
    }
    if (codec === (STRING as Codec<unknown>)) this.decode = (reader) => reader.text();
    else if (codec === JSON_TEXT) this.decode = (reader) => JSON.parse(reader.text());
    else this.decode = (reader) => codec.decode(reader.copy());
  }

  encode(value: T): Uint8Array | string {
    try {
      return this.codec.encode(value);
    } catch (cause) {
      throw codecFailed('encode a value', cause);
    }
  }

  readonly read: ReadField<T> = (reader) => {
    try {
      return this.decode(reader) as T;
    } catch (cause) {
      throw codecFailed('decode what is stored', cause);
    }
  };
}

function codecFailed(job: string, cause: unknown): EbbError {
  const message = `The codec could not ${job}: ${messageOf(cause)}`;
  return new EbbError('INVALID_ARGUMENT', 'CODEC_FAILED', message, { cause });
}
