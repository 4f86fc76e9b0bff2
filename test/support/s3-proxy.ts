import { once } from 'node:events';
import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  request,
  type ServerResponse,
} from 'node:http';
import { createServer as createTlsServer, type ServerOptions } from 'node:https';
import type { Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export interface S3Request {
  readonly connection: Socket;
  readonly method: string;
  readonly path: string;
  readonly query: URLSearchParams;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
}

export interface S3Answer {
  readonly status: number;
  readonly headers: IncomingHttpHeaders;
  readonly body: Buffer;
  /** Breaks the connection after this many bytes of the body. */
  readonly cutAfter?: number;
}

/** Acts out a service. `forward` asks the real server. To throw is to break the connection with no answer. */
export type Behaviour = (
  request: S3Request,
  forward: () => Promise<S3Answer>,
) => S3Answer | Promise<S3Answer>;

export function refusal(status: number, code: string): S3Answer {
  return {
    status,
    headers: {},
    body: Buffer.from(`<Error><Code>${code}</Code><Message>${code}</Message></Error>`),
  };
}

/** Stands on loopback before an S3 server until the test ends, and notes the requests. */
export async function startS3Proxy(upstream: string, behave: Behaviour, tls?: ServerOptions) {
  const requests: S3Request[] = [];
  const relay = async (incoming: IncomingMessage, response: ServerResponse): Promise<void> => {
    const { method, headers } = incoming;
    const url = new URL(incoming.url, upstream);
    const seen = {
      connection: incoming.socket,
      method,
      path: url.pathname,
      query: url.searchParams,
      headers,
      body: await buffer(incoming),
    };
    requests.push(seen);
    const answer = await behave(seen, async () => {
      // The Host header stays as it is, since it is signed.
      const [real] = await once(request(url, { method, headers, agent: false }).end(seen.body), 'response');
      return { status: real.statusCode, headers: real.headers, body: await buffer(real) };
    });
    response.writeHead(answer.status, answer.headers);
    if (answer.cutAfter === undefined) return void response.end(answer.body);
    response.flushHeaders();
    response.write(answer.body.subarray(0, answer.cutAfter));
    response.socket.end();
  };
  const server = (tls ? createTlsServer(tls) : createServer()).listen(0, '127.0.0.1');
  server.on('request', (incoming, response) => relay(incoming, response).catch(() => response.destroy()));
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return { endpoint: `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`, requests };
}
