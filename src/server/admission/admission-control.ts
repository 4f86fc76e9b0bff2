// Admission control decides, before a call's request is read, whether its caller is allowed and the server has room.
// `security.ts` loads the tokens (`tokens.ts`) and certificates, and `reloading.ts` keeps them current. An admitted
// call gets a `Meter` from `traffic.ts`, which counts the memory that it holds. Calls that can both read and write
// are restricted later, operation by operation, in `read-only.ts`.

import { constants, type ServerHttp2Stream } from 'node:http2';
import {
  type Metadata,
  ServerInterceptingCall,
  type ServerInterceptingCallInterface,
  type ServerInterceptor,
  status,
} from '@grpc/grpc-js';
import { EbbError, permissionDenied } from '../../base/errors.js';
import { KIB, LIMITS } from '../../base/limits.js';
import { probes } from '../../base/probes.js';
import { codeOf, statusOf } from '../codec/status.js';
import { transportOf, unwrapped } from '../grpc-internals.js';
import { FlowControl } from './flow-control.js';
import type { Security } from './security.js';
import { type Access, bearerIn } from './tokens.js';
import { Meter, Traffic } from './traffic.js';

/** A call's metadata keeps its Caller under this name. In a WeakMap, each call would survive minor collections. */
const CALLER = 'ebbstore.caller';
/** This RPC needs no token, since health probes carry no credentials. */
const HEALTH_CHECK = '/grpc.health.v1.Health/Check';
/** Health checks have their own limit, so that they and clients' calls cannot crowd each other out. */
const MAX_HEALTH_CHECKS = 256;
const MAX_HEALTH_CHECK_BYTES = KIB;

/**
 * The RPCs that a read-only token may call. Any other RPC, including one added later, needs full access. Open,
 * Execute and Pipeline can also write, so `read-only.ts` restricts them further.
 */
const FOR_READERS = new Set([
  ...['Open', 'Execute', 'Pipeline'],
  ...[
    'GetValue',
    'Lookup',
    'Scan',
    'WatchEvents',
    'Snapshot',
    'ListCheckpoints',
    'VerifyCheckpoint',
    'Verify',
  ],
  ...[
    'DescribeServer',
    'ListStores',
    'DescribeStore',
    'DescribeSkew',
    'DescribeKey',
    'ListTimers',
    'ServerReflectionInfo',
    'Watch',
    'List',
  ],
]);

/** What admission control knows about a call that it has admitted. */
export interface Caller {
  readonly token: string;
  readonly access: Access;
  readonly meter: Meter;
  readonly startMs: number;
}

export function unauthenticated(): EbbError {
  return new EbbError(
    'UNAUTHENTICATED',
    'The server does not know this token. Send "authorization: Bearer TOKEN".',
  );
}

export function reportCall(
  path: string,
  metadata: Metadata,
  startMs: number,
  error: EbbError | 'cancelled' | undefined,
): void {
  if (!probes.call.isHeard) return;
  const header = (name: string): string | undefined => metadata.get(name)[0]?.toString();
  const outcome =
    typeof error === 'object'
      ? { code: codeOf(error), reason: error.reason }
      : { code: error ? status.CANCELLED : status.OK, reason: undefined };
  probes.call.report({ path, startMs, endMs: performance.now(), ...outcome, header });
}

export class AdmissionControl {
  readonly traffic = new Traffic();
  private readonly flowControl = new FlowControl();
  private readonly healthChecks = new Set<ServerHttp2Stream>();

  constructor(private readonly security: Security) {}

  callerOf(metadata: Metadata): Caller {
    return metadata.getOpaque(CALLER) as Caller;
  }

  accessOf(token: string): Access | undefined {
    return this.security.tokens ? this.security.tokens.value.accessOf(token) : 'full';
  }

  readonly intercept: ServerInterceptor = ({ path, requestStream }, call) => {
    const { stream, metadata } = transportOf(call);
    const startMs = performance.now();
    const refuse = (error: EbbError): void => {
      call.sendStatus(statusOf(error));
      reportCall(path, metadata, startMs, error);
    };
    if (path === HEALTH_CHECK) return this.admitHealthCheck(call, stream);
    const token = this.security.tokens ? bearerIn(metadata.get('authorization')[0]?.toString()) : '';
    const access = this.accessOf(token);
    const refusal = this.refusalOf(path, access);
    if (refusal) return new ServerInterceptingCall(call, { start: () => refuse(refusal) });

    if (requestStream) this.flowControl.admit(stream);
    const meter = new Meter(this.traffic, () => reset(stream));
    stream.on('close', () => meter.close());
    stream.on('data', ({ length }: Buffer) => {
      // Once a unary call has been answered, further data is dropped, so it is not counted.
      if (!requestStream && stream.headersSent) return;
      // A stream's earlier requests may have run, so only a unary call can be told that it changed nothing.
      const tooMuch = requestStream ? undefined : meter.refusalOf(length);
      if (tooMuch) refuse(tooMuch);
      else meter.received(length);
    });
    metadata.setOpaque(CALLER, { token, access: access ?? 'read-only', meter, startMs } satisfies Caller);
    return unwrapped(call);
  };

  private refusalOf(path: string, access: Access | undefined): EbbError | undefined {
    if (!access) return unauthenticated();
    if (access === 'read-only' && !FOR_READERS.has(path.slice(path.lastIndexOf('/') + 1)))
      return permissionDenied();
    if (this.traffic.calls < LIMITS.calls) return undefined;
    return new EbbError(
      'LIMIT_REACHED',
      `${LIMITS.calls} calls and streams are open. End some, and try again.`,
    );
  }

  private admitHealthCheck(
    call: ServerInterceptingCallInterface,
    stream: ServerHttp2Stream,
  ): ServerInterceptingCall {
    const { healthChecks } = this;
    let sizeBytes = 0;
    healthChecks.add(stream);
    stream.on('close', () => healthChecks.delete(stream));
    stream.on('data', ({ length }: Buffer) => {
      sizeBytes += length;
      if (sizeBytes > MAX_HEALTH_CHECK_BYTES) reset(stream);
    });
    const [oldest] = healthChecks;
    if (oldest && healthChecks.size > MAX_HEALTH_CHECKS && healthChecks.delete(oldest)) reset(oldest);
    return unwrapped(call);
  }
}

/**
 * Resets the HTTP/2 stream, which clients see as RESOURCE_EXHAUSTED. A gRPC status would queue behind the responses
 * that the client is not reading.
 */
function reset(stream: ServerHttp2Stream): void {
  stream.on('error', () => {}).close(constants.NGHTTP2_ENHANCE_YOUR_CALM);
}
