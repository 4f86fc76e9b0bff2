import { EbbError, invalidOperation } from '../../base/errors.js';
import { KIB } from '../../base/limits.js';

/** A request that could not be decoded arrives as its error. */
export type Decoded<Request> = Request | EbbError;

const NOTED_FROM_BYTES = 32 * KIB;
const sizes = new WeakMap<object, number>();

/** Wraps a decoder so that it returns its error. If it threw, grpc-js would answer INTERNAL. */
export function orItsError<Request>(
  typeName: string,
  decode: (bytes: Buffer) => Request,
): (bytes: Buffer) => Decoded<Request> {
  return (bytes) => {
    try {
      return decode(bytes);
    } catch (thrown) {
      return thrown instanceof EbbError
        ? thrown
        : invalidOperation(`The request is not a valid ${typeName}.`);
    }
  };
}

export function checkDecoded<Request>(request: Decoded<Request>): Request {
  if (request instanceof EbbError) throw request;
  return request;
}

/** Records a large request's uncompressed size. The bytes received understate its memory if it came compressed. */
export function noteDecodedSize<Request extends object>(request: Request, { length }: Buffer): Request {
  if (length >= NOTED_FROM_BYTES) sizes.set(request, length);
  return request;
}

/** Returns the size that `noteDecodedSize` recorded, or 0 for a small request. */
export function sizeOfDecoded(request: unknown): number {
  return sizes.get(request as object) ?? 0;
}
