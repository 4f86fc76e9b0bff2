// Every call passes here before its request is read: who is calling, and whether there is room.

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
import type { Security } from './security.js';
import { type Access, bearerIn } from './tokens.js';
import { Meter, Traffic } from './traffic.js';

/** Probes carry no credentials. */
const HEALTH_CHECK = '/grpc.health.v1.Health/Check';
/** They are counted apart, so that strangers can take no room from clients, nor clients from probes. */
const MAX_HEALTH_CHECKS = 256;
const MAX_HEALTH_CHECK_BYTES = KIB;

/** All others need full access, those of the future too. The first three take a reader only as far as it reads. */
const FOR_READERS = new Set([
  ...['Open', 'Execute', 'Pipeline'],
  ...['GetValue', 'Scan', 'WatchEvents', 'Snapshot', 'ListCheckpoints', 'VerifyCheckpoint', 'Verify'],
  ...[
    'DescribeServer',
    'ListStores',
    'DescribeStore',
    'DescribeSkew',
    'DescribeKey',
    'ServerReflectionInfo',
    'Watch',
    'List',
  ],
]);

/** What the gate knows of a call that it let in. */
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
  private readonly healthChecks = new Set<ServerHttp2Stream>();
  private readonly callers = new WeakMap<Metadata, Caller>();

  constructor(private readonly security: Security) {}

  callerOf(metadata: Metadata): Caller {
    return this.callers.get(metadata) as Caller;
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

    const meter = new Meter(this.traffic, () => reset(stream));
    stream.on('close', () => meter.close());
    stream.on('data', ({ length }: Buffer) => {
      // What follows an answer is dropped.
      if (!requestStream && stream.headersSent) return;
      // A stream's earlier requests may have run, so only a unary call can be told that it changed nothing.
      const tooMuch = requestStream ? undefined : meter.refusalOf(length);
      if (tooMuch) refuse(tooMuch);
      else meter.received(length);
    });
    this.callers.set(metadata, { token, access: access ?? 'read-only', meter, startMs });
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

/** Clients see RESOURCE_EXHAUSTED. A status would wait behind the responses that are not being read. */
function reset(stream: ServerHttp2Stream): void {
  stream.on('error', () => {}).close(constants.NGHTTP2_ENHANCE_YOUR_CALM);
}
