// What is the same for every RPC: refusals, error mapping, and knowing which calls are under way.
import type { EventEmitter } from 'node:events';
import type {
  handleBidiStreamingCall,
  handleClientStreamingCall,
  handleServerStreamingCall,
  handleUnaryCall,
  ServerDuplexStream,
  ServerReadableStream,
  ServerWritableStream,
  StatusObject,
  sendUnaryData,
} from '@grpc/grpc-js';
import type { Logger } from 'pino';
import { Deferred } from '../base/deferred.js';
import { EbbError, shuttingDown, toEbbError } from '../base/errors.js';
import { statusOf } from './status.js';

/** A request that could not be decoded arrives as its error. */
export type Decoded<Request> = Request | EbbError;

export function checkDecoded<Request>(request: Decoded<Request>): Request {
  if (request instanceof EbbError) throw request;
  return request;
}

export const CALL_CANCELLED = new EbbError(
  'INVALID_OPERATION',
  'The caller cancelled the call, or went away.',
);

interface Call extends EventEmitter {
  getPath(): string;
}

export class Calls {
  private count = 0;
  private readonly streams = new Set<AbortController>();
  private idle: Deferred | undefined;

  constructor(private readonly log: Logger) {}

  unary<Request, Response>(
    serve: (request: Request) => Promise<Response> | Response,
  ): handleUnaryCall<Request, Response> {
    return (call, answer) => this.answer(call, answer, () => serve(checkDecoded(call.request)));
  }

  /** Streams get a controller that aborts when the caller goes away or the server shuts down. */
  upload<Request, Response>(
    serve: (call: ServerReadableStream<Request, Response>, ending: AbortController) => Promise<Response>,
  ): handleClientStreamingCall<Request, Response> {
    return (call, answer) =>
      this.answer(call, answer, () => this.asStream(call, (ending) => serve(call, ending)));
  }

  download<Request, Response>(
    serve: (
      request: Request,
      call: ServerWritableStream<Request, Response>,
      ending: AbortController,
    ) => Promise<void>,
  ): handleServerStreamingCall<Request, Response> {
    return (call) => this.stream(call, (ending) => serve(checkDecoded(call.request), call, ending));
  }

  duplex<Request, Response>(
    serve: (call: ServerDuplexStream<Request, Response>, ending: AbortController) => Promise<void>,
  ): handleBidiStreamingCall<Request, Response> {
    return (call) => this.stream(call, (ending) => serve(call, ending));
  }

  /** Refuses new calls and tells streams to end. Resolves once all calls are answered. */
  drain(): Promise<void> {
    this.idle ??= new Deferred();
    for (const stream of this.streams) stream.abort(shuttingDown());
    if (this.count === 0) this.idle.resolve();
    return this.idle.promise;
  }

  private answer<Response>(
    call: Call,
    answer: sendUnaryData<Response>,
    serve: () => Promise<Response> | Response,
  ): void {
    void this.track(call, serve, (response) => answer(null, response), answer);
  }

  private stream(call: Call & { end(): void }, serve: (ending: AbortController) => Promise<void>): void {
    void this.track(
      call,
      () => this.asStream(call, serve),
      () => call.end(),
      // `destroy` would leave the client hanging.
      (status) => call.emit('error', status),
    );
  }

  private async asStream<T>(call: Call, serve: (ending: AbortController) => Promise<T>): Promise<T> {
    const ending = new AbortController();
    call.once('cancelled', () => ending.abort(CALL_CANCELLED));
    this.streams.add(ending);
    try {
      return await serve(ending);
    } catch (error) {
      throw error instanceof Error && error.name === 'AbortError' ? ending.signal.reason : error;
    } finally {
      this.streams.delete(ending);
    }
  }

  private async track<T>(
    call: Call,
    serve: () => Promise<T> | T,
    succeed: (value: T) => void,
    fail: (status: StatusObject) => void,
  ): Promise<void> {
    this.count++;
    try {
      if (this.idle) throw shuttingDown();
      succeed(await serve());
    } catch (thrown) {
      const error = toEbbError(thrown);
      if (error.reason === 'INTERNAL') this.log.error({ rpc: call.getPath(), err: error }, 'A call failed');
      fail(statusOf(error));
    } finally {
      if (--this.count === 0) this.idle?.resolve();
    }
  }
}
