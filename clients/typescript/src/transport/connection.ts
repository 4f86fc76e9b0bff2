import { setTimeout as sleep } from 'node:timers/promises';
import {
  create,
  type DescMessage,
  type DescMethod,
  fromBinary,
  type MessageInitShape,
  type MessageShape,
  toBinary,
} from '@bufbuild/protobuf';
import {
  type ChannelOptions,
  Client,
  type ClientDuplexStream,
  connectivityState,
  Metadata,
  type StatusObject,
  status,
} from '@grpc/grpc-js';
import { type Duration, toTimeoutMs } from '../duration.js';
import { closed, EbbError, ignore, invalid, isInconclusive, withUnknownOutcome } from '../errors.js';
import { AdminService } from '../gen/ebbstore/v1/admin_service_pb.js';
import { checkText } from '../wire/writer.js';
import { Channels } from './channels.js';
import { errorOfStatus } from './status.js';
import { securityFor, type TlsOptions } from './tls.js';

export interface ConnectOptions {
  /** How long an operation or a call may wait for its answer. Default: 30 s. */
  readonly timeout?: Duration;
  /** How long it may first wait for a connection. Default: 5 s. */
  readonly connectTimeout?: Duration;
  readonly tls?: boolean | TlsOptions;
  /** A bearer token. A function is asked at the start of each call and stream. */
  readonly token?: string | (() => string);
  /** What one store's unanswered operations may take before more are refused. Default: 256 MiB. */
  readonly maxPendingBytes?: number;
  /** Passed to grpc-js. */
  readonly channelOptions?: ChannelOptions;
}

export interface CallOptions {
  readonly timeout?: Duration;
  readonly signal?: AbortSignal;
}

export interface CallSettings extends CallOptions {
  /** The call changes something, so that a lost answer leaves its outcome unknown. */
  readonly isWrite?: boolean;
  /** Its time grows with the store, so the client's timeout does not apply. */
  readonly isLong?: boolean;
  /** Fails at once if the server is down, instead of waiting for it. */
  readonly failsFast?: boolean;
}

export const LONG_WRITE: CallSettings = { isWrite: true, isLong: true };

export type Method<I extends DescMessage, O extends DescMessage> = DescMethod & { input: I; output: O };

export interface Call {
  readonly stream: ClientDuplexStream<Uint8Array, Buffer>;
  /** Resolves, with the error if there was one, once the status has come. Answers may still be unread. */
  readonly ended: Promise<EbbError | undefined>;
}

const CHANNEL_OPTIONS: ChannelOptions = {
  // Only this client knows which operations are safe to send again.
  'grpc.enable_retries': 0,
  'grpc.enable_http_proxy': 0,
  'grpc.enable_channelz': 0,
  // Otherwise all channels to one address would share a connection.
  'grpc.use_local_subchannel_pool': 1,
  'grpc.initial_reconnect_backoff_ms': 50,
  'grpc.max_reconnect_backoff_ms': 1000,
  'grpc.keepalive_time_ms': 30_000,
  // Node reads no HTTP/2 while its own write is blocked, so two ends that have both filled the socket wait for ever.
  // All that the server may send must therefore fit the socket's buffer, which on Linux takes 208 KiB.
  'grpc-node.flow_control_window': 128 << 10,
};
const CONNECT_POLL_MS = 5;

export function encode<I extends DescMessage>(schema: I, message: MessageInitShape<I>): Uint8Array {
  checkTexts(message);
  return toBinary(schema, create(schema, message));
}

function checkTexts(value: unknown): void {
  if (typeof value === 'string') checkText(value);
  else if (typeof value === 'object' && value && !ArrayBuffer.isView(value))
    Object.values(value).forEach(checkTexts);
}

/** The way to one server. It carries bytes and gives typed errors. */
export class Connection {
  readonly timeoutMs: number;
  readonly maxPendingBytes: number;
  private readonly connectTimeoutMs: number;
  private readonly channels: Channels;
  private readonly token: ConnectOptions['token'];
  private readonly calls = new Set<Call>();
  private isClosed = false;

  constructor(
    private readonly address: string,
    options: ConnectOptions,
  ) {
    if (!/^(unix:.+|[^/\s]+:\d+)$/.test(address)) {
      throw invalid(`${JSON.stringify(address)} is not an address. Give host:port or unix:PATH.`);
    }
    this.timeoutMs = toTimeoutMs(options.timeout ?? '30s', 'timeout');
    this.connectTimeoutMs = toTimeoutMs(options.connectTimeout ?? '5s', 'connectTimeout');
    this.maxPendingBytes = options.maxPendingBytes ?? 256 << 20;
    const security = securityFor(address, options.tls === true ? {} : options.tls || undefined);
    const channelOptions = { ...CHANNEL_OPTIONS, ...security.options, ...options.channelOptions };
    this.channels = new Channels(() => new Client(address, security.credentials, channelOptions));
    this.token = options.token;
  }

  /** Waits for a connection before anything is sent, so that a failure here is known to have changed nothing. */
  async ready({ signal, timeout }: CallOptions = {}, isLong = true): Promise<void> {
    const withinMs = timeout === undefined ? Infinity : toTimeoutMs(timeout, 'timeout');
    const giveUpAtMs = performance.now() + Math.min(this.connectTimeoutMs, withinMs);
    for (;;) {
      this.checkOpen();
      signal?.throwIfAborted();
      if (this.channels.current(isLong).getChannel().getConnectivityState(true) === connectivityState.READY)
        return;
      if (performance.now() >= giveUpAtMs) break;
      await sleep(CONNECT_POLL_MS);
    }
    // Only a call learns why the channel is down, such as a certificate that is not trusted.
    const probe = this.start(AdminService.method.describeServer, { timeout: 250 }, isLong);
    probe.stream.resume().end(new Uint8Array());
    const cause = await probe.ended;
    if (cause?.code !== 'UNAVAILABLE' && cause?.code !== 'DEADLINE_EXCEEDED') return;
    const message = `Cannot reach ebbstore at ${this.address}, and nothing was sent. ${cause.message}`;
    throw new EbbError('UNAVAILABLE', 'UNAVAILABLE', message);
  }

  /** On the wire every call is a pair of streams, so this serves all four kinds. Streams count as long calls. */
  start(method: DescMethod, { timeout, signal }: CallOptions = {}, isLong = true): Call {
    this.checkOpen();
    signal?.throwIfAborted();
    const stream = this.channels.current(isLong).makeBidiStreamRequest<Uint8Array, Buffer>(
      `/${method.parent.typeName}/${method.name}`,
      (bytes) => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length),
      (bytes) => bytes,
      this.metadata(),
      timeout === undefined ? {} : { deadline: Date.now() + toTimeoutMs(timeout, 'timeout') },
    );
    const countEnd = isLong ? this.channels.countLongCall() : ignore;
    const cancel = (): void => stream.cancel();
    signal?.addEventListener('abort', cancel);
    stream.on('error', ignore);
    const ended = new Promise<EbbError | undefined>((resolve) => {
      stream.once('status', (result: StatusObject) => {
        signal?.removeEventListener('abort', cancel);
        this.calls.delete(call);
        countEnd(result.code);
        resolve(result.code === status.OK ? undefined : errorOfStatus(result));
      });
    });
    const call = { stream, ended };
    this.calls.add(call);
    return call;
  }

  async unary<I extends DescMessage, O extends DescMessage>(
    method: Method<I, O>,
    request: MessageInitShape<I>,
    settings?: CallSettings,
  ): Promise<MessageShape<O>> {
    return fromBinary<O>(
      method.output,
      await this.unaryBytes(method, encode<I>(method.input, request), settings),
    );
  }

  async unaryBytes(method: DescMethod, request: Uint8Array, settings: CallSettings = {}): Promise<Buffer> {
    const { signal, isWrite, isLong = false, timeout = isLong ? undefined : this.timeoutMs } = settings;
    if (!settings.failsFast) await this.ready({ timeout, signal }, isLong);
    const call = this.start(method, { timeout, signal }, isLong);
    call.stream.end(request);
    return onlyAnswer(call, isWrite);
  }

  /** The answers of a server stream, taken only as fast as they are asked for. */
  download<I extends DescMessage, O extends DescMessage>(
    method: Method<I, O>,
    request: MessageInitShape<I>,
    options?: CallOptions,
  ): AsyncGenerator<MessageShape<O>, void> {
    return this.answers(method, request, { ...options });
  }

  close(): void {
    this.isClosed = true;
    for (const { stream } of this.calls) stream.cancel();
    this.channels.close();
  }

  private async *answers<I extends DescMessage, O extends DescMessage>(
    method: Method<I, O>,
    request: MessageInitShape<I>,
    options: CallOptions,
  ): AsyncGenerator<MessageShape<O>, void> {
    await this.ready({ signal: options.signal });
    const { stream, ended } = this.start(method, options);
    try {
      stream.end(encode<I>(method.input, request));
      try {
        for await (const bytes of stream.iterator({ destroyOnReturn: false })) {
          yield fromBinary<O>(method.output, bytes);
        }
      } catch (thrown) {
        stream.cancel();
        throw (await ended) ?? thrown;
      }
      const error = await ended;
      if (error) throw error;
    } finally {
      stream.cancel();
    }
  }

  private checkOpen(): void {
    if (this.isClosed) throw closed('The client is closed.');
  }

  private metadata(): Metadata {
    const { token } = this;
    const metadata = new Metadata();
    if (token === undefined) return metadata;
    const text = (typeof token === 'function' ? token() : token).trim();
    // Checked here, because the library's own error would quote the token.
    if (!/^[!-~]+$/.test(text)) throw invalid('The token must be printable ASCII, without spaces.');
    metadata.set('authorization', `Bearer ${text}`);
    return metadata;
  }
}

export async function onlyAnswer({ stream, ended }: Call, isWrite = false): Promise<Buffer> {
  const answer = new Promise<Buffer | undefined>((resolve) => {
    stream.on('data', resolve).on('end', () => resolve(undefined));
  });
  const error = await ended;
  if (error) throw isWrite && isInconclusive(error) ? withUnknownOutcome(error) : error;
  const bytes = await answer;
  if (bytes) return bytes;
  throw new EbbError('INTERNAL', 'INTERNAL', 'The call ended without an answer.', {
    outcomeUnknown: isWrite,
  });
}
