import type { Attributes } from '@opentelemetry/api';
import {
  ATTR_ERROR_TYPE,
  ATTR_RPC_METHOD,
  ATTR_RPC_STATUS_CODE,
  ATTR_RPC_SYSTEM_NAME,
} from '@opentelemetry/semantic-conventions';
import type { CallMeasurement } from '../../base/probes.js';

/** The names of gRPC's status codes, indexed by code. */
const CODE_NAMES = [
  ...['OK', 'CANCELLED', 'UNKNOWN', 'INVALID_ARGUMENT', 'DEADLINE_EXCEEDED', 'NOT_FOUND', 'ALREADY_EXISTS'],
  ...['PERMISSION_DENIED', 'RESOURCE_EXHAUSTED', 'FAILED_PRECONDITION', 'ABORTED', 'OUT_OF_RANGE'],
  ...['UNIMPLEMENTED', 'INTERNAL', 'UNAVAILABLE', 'DATA_LOSS', 'UNAUTHENTICATED'],
];

const SERVER_FAULTS = ['INTERNAL', 'UNAVAILABLE', 'DATA_LOSS'].map((name) => CODE_NAMES.indexOf(name));

/** Returns a call's attributes. They omit the request's content, and the error's message, which may quote it. */
export function rpcAttributes({ path, code, reason }: CallMeasurement): Attributes {
  return {
    [ATTR_RPC_SYSTEM_NAME]: 'grpc',
    [ATTR_RPC_METHOD]: path.slice(1),
    [ATTR_RPC_STATUS_CODE]: CODE_NAMES[code],
    ...(reason && { [ATTR_ERROR_TYPE]: reason }),
  };
}

export function isServerFault({ code }: CallMeasurement): boolean {
  return SERVER_FAULTS.includes(code);
}
