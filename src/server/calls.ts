// Wraps every RPC handler: refuses calls at shutdown, maps errors to statuses, and tracks the calls under way.
import type { EventEmitter } from 'node:events';
import type {
  handleBidiStreamingCall,
  handleClientStreamingCall,
  handleServerStreamingCall,
  handleUnaryCall,
  Metadata,
  ServerDuplexStream,
  ServerReadableStream,
  ServerWritableStream,
  StatusObject,
  sendUnaryData,
} from '@grpc/grpc-js';
import type { Logger } from 'pino';
import { Deferred } from '../base/concurrency/deferred.js';
import { EbbError, shuttingDown, toEbbError } from '../base/errors.js';
import {
  type AdmissionControl,
  type Caller,
  reportCall,
  unauthenticated,
} from './admission/admission-control.js';
import { checkDecoded, sizeOfDecoded } from './codec/decoded.js';
import { statusOf } from './codec/status.js';

export const CALL_CANCELLED = new EbbError(
  'INVALID_OPERATION',
  'The caller cancelled the call, or went away.',
);

interface Call extends EventEmitter {
  readonly metadata: Metadata;
  getPath(): string;
}

export interface Stream extends Caller {
  /** Aborts when the caller goes away or loses its token, or when the server shuts down. */
  readonly ending: AbortController;
}

export class Calls {
  private count = 0;
  private readonly streams = new Set<Stream>();
  private idle: Deferred | undefined;

  constructor(
    private readonly admission: AdmissionControl,
    private readonly log: Logger,
  ) {}

  unary<Request, Response>(
    serve: (request: Request, caller: Caller) => Promise<Response> | Response,
  ): handleUnaryCall<Request, Response> {
    return (call, answer) =>
      this.answer(call, answer, (caller) => {
        caller.meter.decoded(sizeOfDecoded(call.request));
        return serve(checkDecoded(call.request), caller);
      });
  }

  upload<Request, Response>(
    serve: (call: ServerReadableStream<Request, Response>, stream: Stream) => Promise<Response>,
  ): handleClientStreamingCall<Request, Response> {
    return (call, answer) =>
      this.answer(call, answer, (caller) => this.asStream(call, caller, (stream) => serve(call, stream)));
  }

  download<Request, Response>(
    serve: (request: Request, call: ServerWritableStream<Request, Response>, stream: Stream) => Promise<void>,
  ): handleServerStreamingCall<Request, Response> {
    return (call) => this.stream(call, (stream) => serve(checkDecoded(call.request), call, stream));
  }

  duplex<Request, Response>(
    serve: (call: ServerDuplexStream<Request, Response>, stream: Stream) => Promise<void>,
  ): handleBidiStreamingCall<Request, Response> {
    return (call) => this.stream(call, (stream) => serve(call, stream));
  }

  /** Ends each stream whose token has been revoked, or reduced to read-only. */
  recheckTokens(): void {
    for (const { token, access, ending } of this.streams) {
      const now = this.admission.accessOf(token);
      if (now !== access && now !== 'full') ending.abort(unauthenticated());
    }
  }

  /** Refuses new calls and tells streams to end. Resolves once all calls are answered. */
  drain(): Promise<void> {
    this.idle ??= new Deferred();
    for (const { ending } of this.streams) ending.abort(shuttingDown());
    if (this.count === 0) this.idle.resolve();
    return this.idle.promise;
  }

  private answer<Response>(
    call: Call,
    answer: sendUnaryData<Response>,
    serve: (caller: Caller) => Promise<Response> | Response,
  ): void {
    void this.track(call, serve, (response) => answer(null, response), answer);
  }

  private stream(call: Call & { end(): void }, serve: (stream: Stream) => Promise<void>): void {
    void this.track(
      call,
      (caller) => this.asStream(call, caller, serve),
      () => call.end(),
      // `destroy` would leave the client hanging.
      (status) => call.emit('error', status),
    );
  }

  private async asStream<T>(call: Call, caller: Caller, serve: (stream: Stream) => Promise<T>): Promise<T> {
    const ending = new AbortController();
    const stream = { ...caller, ending };
    call.once('cancelled', () => ending.abort(CALL_CANCELLED));
    this.streams.add(stream);
    try {
      return await serve(stream);
    } catch (error) {
      throw error instanceof Error && error.name === 'AbortError' ? ending.signal.reason : error;
    } finally {
      this.streams.delete(stream);
    }
  }

  private async track<T>(
    call: Call,
    serve: (caller: Caller) => Promise<T> | T,
    succeed: (value: T) => void,
    fail: (status: StatusObject) => void,
  ): Promise<void> {
    const caller = this.admission.callerOf(call.metadata);
    let error: EbbError | undefined;
    this.count++;
    try {
      if (this.idle) throw shuttingDown();
      succeed(await serve(caller));
    } catch (thrown) {
      error = toEbbError(thrown);
      if (error.reason === 'INTERNAL') this.log.error({ rpc: call.getPath(), err: error }, 'A call failed');
      fail(statusOf(error));
    } finally {
      reportCall(
        call.getPath(),
        call.metadata,
        caller.startMs,
        error === CALL_CANCELLED ? 'cancelled' : error,
      );
      if (--this.count === 0) this.idle?.resolve();
    }
  }
}
