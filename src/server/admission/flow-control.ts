// HTTP/2 lets a peer send 64 KiB before it must wait for the server, which is two batches of puts. grpc-js has no
// option for a server's window, so it is set here, on the connections that carry streams of requests.
import type { Http2Session, ServerHttp2Stream } from 'node:http2';
import { MIB } from '../../base/limits.js';

const DEFAULT_WINDOW_BYTES = 65_535;
export const STREAM_WINDOW_BYTES = MIB;
const CONNECTION_WINDOW_BYTES = 16 * MIB;
/** A waiting stream may buffer its whole window, so this bounds that memory. */
export const MAX_WIDE_STREAMS = 32;

/** Widens each connection's windows once. Beyond MAX_WIDE_STREAMS, all that are wide go back to the default for good. */
export class FlowControl {
  private streams = 0;
  private readonly seen = new WeakSet<Http2Session>();
  private readonly wide = new Set<Http2Session>();

  /** Call it for each call whose requests are a stream. */
  admit(stream: ServerHttp2Stream): void {
    stream.once('close', () => this.streams--);
    if (++this.streams > MAX_WIDE_STREAMS) this.narrowAll();
    else if (stream.session && !this.seen.has(stream.session)) this.widen(stream.session);
  }

  private widen(session: Http2Session): void {
    this.seen.add(session);
    this.wide.add(session);
    session.once('close', () => this.wide.delete(session));
    session.setLocalWindowSize(CONNECTION_WINDOW_BYTES);
    session.settings({ initialWindowSize: STREAM_WINDOW_BYTES });
  }

  private narrowAll(): void {
    for (const session of this.wide)
      if (!session.destroyed) session.settings({ initialWindowSize: DEFAULT_WINDOW_BYTES });
    this.wide.clear();
  }
}
