import type { ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';

export interface Reply {
  /** By default 200. */
  readonly status?: number;
  /** By default plain text. */
  readonly type?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly body: string | Buffer | AsyncIterable<string>;
}

export type Route = (query: URLSearchParams) => Reply | Promise<Reply>;

/** Routes by URL path. */
export type Routes = ReadonlyMap<string, Route>;

const POLICY = [
  "default-src 'none'",
  ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
  ...['base-uri', 'form-action', 'frame-ancestors', 'trusted-types'].map(
    (directive) => `${directive} 'none'`,
  ),
  // With no Trusted Types policy allowed, no string can become markup, whatever a script does.
  "require-trusted-types-for 'script'",
];

const HEADERS = {
  'cache-control': 'no-store',
  'content-security-policy': POLICY.join('; '),
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

export function plain(status: number, line: string, headers?: Reply['headers']): Reply {
  return { status, headers, body: `${line}\n` };
}

export async function send(response: ServerResponse, reply: Reply): Promise<void> {
  const { status = 200, type = 'text/plain', headers, body } = reply;
  response.writeHead(status, { ...HEADERS, ...headers, 'content-type': `${type}; charset=utf-8` });
  if (typeof body === 'string' || Buffer.isBuffer(body)) response.end(body);
  else await pipeline(body, response);
}
