// The standard way for a gRPC status to carry a reason: google.rpc.ErrorInfo in a trailer.
import { Metadata } from '@grpc/grpc-js';
import protobuf from 'protobufjs';
import type { EbbError } from '../../base/errors.js';

const TRAILER = 'grpc-status-details-bin';
const TYPE_URL = 'type.googleapis.com/google.rpc.ErrorInfo';

/** Just the fields that are used. An Any's bytes and a nested message are the same on the wire. */
const Status = protobuf
  .parse(`
    syntax = "proto3";
    message Status { int32 code = 1; string message = 2; repeated Any details = 3; }
    message Any { string type_url = 1; ErrorInfo value = 2; }
    message ErrorInfo { string reason = 1; string domain = 2; map<string, string> metadata = 3; }
  `)
  .root.lookupType('Status');

export function errorInfoTrailers(code: number, { reason, message, metadata }: EbbError): Metadata {
  const details = [{ typeUrl: TYPE_URL, value: { reason, domain: 'ebbstore', metadata } }];
  const trailers = new Metadata();
  trailers.set(TRAILER, Buffer.from(Status.encode({ code, message, details }).finish()));
  return trailers;
}

export function reasonIn(trailers: Metadata): string | undefined {
  const [bytes] = trailers.get(TRAILER);
  return Buffer.isBuffer(bytes)
    ? Status.toObject(Status.decode(bytes)).details?.[0]?.value?.reason
    : undefined;
}
