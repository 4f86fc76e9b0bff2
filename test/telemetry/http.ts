import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';

/** One request on a connection of its own. With `ca` it speaks TLS. */
export async function request(address: string, path: string, options = {}) {
  const [host, port] = address.split(':');
  const to = host === 'unix' ? { socketPath: port } : { host, port };
  const sent = (options.ca ? https : http).request({ ...to, path, agent: false, ...options }).end();
  const [response] = await once(sent, 'response');
  const isResumed = response.socket.isSessionReused?.();
  return { status: response.statusCode, headers: response.headers, body: await text(response), isResumed };
}

/** The address that the server's last `Ready` line gives. */
export function boundAt(server, listener = 'http'): string {
  return server.logs.findLast(({ msg }) => msg === 'Ready')[listener];
}

/** Each series as it is written, with its value. */
export async function scrape(server): Promise<Map<string, number>> {
  const { status, body } = await request(boundAt(server), '/metrics');
  if (status !== 200) throw new Error(`The scrape got ${status}: ${body}`);
  const lines = body.split('\n').filter((line) => line !== '' && !line.startsWith('#'));
  const series = new Map(
    lines.map((line) => /^(.*) (\S+)$/.exec(line)).map(([, name, value]) => [name, Number(value)]),
  );
  if (series.size < lines.length) throw new Error('A series is repeated.');
  return series;
}

export const WITH_HTTP = ['--http', '127.0.0.1:0'];
