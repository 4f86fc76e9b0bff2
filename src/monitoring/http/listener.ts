// The HTTP server for probes, metrics and the status page. This file answers the probes itself. It checks every other
// request with `access.ts` and passes it to the route for its path. `reply.ts` sends the route's reply with the
// security headers.
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import type { Logger } from 'pino';
import { checkExposure, type Security } from '../../server/admission/security.js';
import { type Address, listen } from '../../server/listen.js';
import { KnownHosts, lacksCertificate, lacksToken } from './access.js';
import { plain, type Reply, type Routes, send } from './reply.js';

/** Keeps unauthenticated peers from using up the file descriptors that stores need. */
const MAX_CONNECTIONS = 256;
/** How long a request, or a TLS handshake, may take to arrive. */
const REQUEST_MS = 10_000;
/** How long a connection may be idle, as when its peer stops reading. */
const SILENCE_MS = 60_000;

type Phase = 'starting' | 'ready' | 'stopping';

export interface HttpOptions {
  readonly address: Address;
  readonly security: Security;
  /** The names that a Host header may have, beyond the machine's own. */
  readonly hosts: readonly string[];
  readonly log: Logger;
}

/** Answers /livez and /readyz from the start, and its other routes only while the server is ready. */
export class HttpListener {
  private phase: Phase = 'starting';
  private routes: Routes = new Map();
  private readonly hosts: KnownHosts;
  private readonly server: Server;
  private readonly connections = new Set<Socket>();

  constructor(private readonly options: HttpOptions) {
    this.hosts = new KnownHosts(options.address, options.hosts);
    this.server = serverFor(options).setTimeout(SILENCE_MS);
    this.server.on('connection', (socket) => this.admit(socket));
    this.server.on('request', (request, response) => void this.answer(request, response));
  }

  /** Starts listening, and returns the bound address. */
  listen(): Promise<Address> {
    const { server } = this;
    const { address, security } = this.options;
    checkExposure(address, security);
    const at = 'path' in address ? address : { ...address, host: address.host.replace(/^\[|\]$/g, '') };
    return listen(
      address,
      () =>
        new Promise((resolve, reject) => {
          server.on('error', reject).listen(at, () => resolve((server.address() as AddressInfo).port));
        }),
    );
  }

  serve(routes: Routes): void {
    this.routes = routes;
    this.phase = 'ready';
  }

  drain(): void {
    this.phase = 'stopping';
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  /** Over the limit, closes the oldest connection. Refusing the newest would let idle connections fail a probe. */
  private admit(socket: Socket): void {
    const { connections } = this;
    connections.add(socket.on('close', () => connections.delete(socket)));
    const [oldest] = connections;
    if (oldest && connections.size > MAX_CONNECTIONS && connections.delete(oldest)) oldest.destroy();
  }

  private async answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const reply = await this.replyTo(request).catch((err: unknown) => {
      this.options.log.error({ err }, 'An HTTP request failed');
      return plain(500, "Internal error. See the server's log.");
    });
    // The caller may have gone.
    await send(response, reply).catch(() => response.destroy());
  }

  private async replyTo(request: IncomingMessage): Promise<Reply> {
    const { phase } = this;
    const { security } = this.options;
    if (!this.hosts.admits(request.headers.host))
      return plain(421, 'The server does not go by this name. Allow it with --http-host.');
    if (request.method !== 'GET' && request.method !== 'HEAD')
      return plain(405, 'Nothing can be changed here.', { allow: 'GET, HEAD' });
    const [, path = '', query] = /^([^?]*)(.*)/.exec(request.url ?? '') ?? [];
    if (path === '/livez') return plain(200, 'live');
    if (path === '/readyz') return plain(phase === 'ready' ? 200 : 503, phase);

    if (lacksCertificate(request, security))
      return plain(403, 'Show a client certificate that the server trusts.');
    if (lacksToken(request, security)) {
      return plain(401, 'Send "Authorization: Bearer TOKEN", or give the token as the password.', {
        'www-authenticate': 'Basic realm="ebbstore"',
      });
    }
    if (phase !== 'ready') return plain(503, phase);
    return this.routes.get(path)?.(new URLSearchParams(query)) ?? plain(404, 'There is no such page.');
  }
}

function serverFor({ address, security: { tls } }: HttpOptions): Server {
  const limits = { requestTimeout: REQUEST_MS, connectionsCheckingInterval: REQUEST_MS };
  if (!tls || 'path' in address) return createServer(limits);
  const server = createTlsServer({
    ...limits,
    ...tls.value,
    handshakeTimeout: REQUEST_MS,
    requestCert: tls.value.ca !== undefined,
    // Probes have no certificate, so the handshake accepts every client, and `replyTo` checks each request.
    rejectUnauthorized: false,
  });
  tls.listeners.add((certificates) => server.setSecureContext(certificates));
  return server;
}
