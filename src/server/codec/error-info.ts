// The standard way for a gRPC status to carry a reason: google.rpc.ErrorInfo in a trailer.
// `google-rpc.proto` declares the messages, for this file and for reflection.
import { fileURLToPath } from 'node:url';
import { Metadata } from '@grpc/grpc-js';
import protobuf from 'protobufjs';
import type { EbbError } from '../../base/errors.js';

const TRAILER = 'grpc-status-details-bin';
const TYPE_URL = 'type.googleapis.com/google.rpc.ErrorInfo';

const root = protobuf.loadSync(fileURLToPath(new URL('google-rpc.proto', import.meta.url)));
const Status = root.lookupType('google.rpc.Status');
const ErrorInfo = root.lookupType('google.rpc.ErrorInfo');

export interface ErrorInfoFields {
  readonly reason?: string;
  readonly metadata?: Readonly<Record<string, string>>;
}

export function errorInfoTrailers(code: number, { reason, message, metadata }: EbbError): Metadata {
  const value = ErrorInfo.encode({ reason, domain: 'ebbstore', metadata }).finish();
  const trailers = new Metadata();
  trailers.set(
    TRAILER,
    Buffer.from(Status.encode({ code, message, details: [{ type_url: TYPE_URL, value }] }).finish()),
  );
  return trailers;
}

/** Returns the ErrorInfo in a status's trailers, or an empty object if the status comes from gRPC itself. */
export function errorInfoIn(trailers: Metadata): ErrorInfoFields {
  const [bytes] = trailers.get(TRAILER);
  const value = Buffer.isBuffer(bytes)
    ? Status.toObject(Status.decode(bytes)).details?.[0]?.value
    : undefined;
  return value ? ErrorInfo.toObject(ErrorInfo.decode(value)) : {};
}
