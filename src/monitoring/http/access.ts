// Decides which HTTP requests are answered, and whether the status page may show keys.
import type { IncomingMessage } from 'node:http';
import { isIP, isIPv4 } from 'node:net';
import { hostname } from 'node:os';
import { TLSSocket } from 'node:tls';
import { isLoopback, type Security } from '../../server/admission/security.js';
import { bearerIn } from '../../server/admission/tokens.js';
import type { Address } from '../../server/listen.js';

const HOST_HEADER = /^(?:\[([\da-f:.]+)\]|([\w.-]+?)\.?)(?::\d*)?$/;

/** Checks the Host header against DNS rebinding, in which another site points its own name at this server. */
export class KnownHosts {
  private readonly names: Set<string>;

  constructor(address: Address, more: readonly string[]) {
    const names = ['localhost', hostname(), ...('host' in address ? [address.host] : []), ...more];
    this.names = new Set(names.map(hostIn).filter((name) => name !== undefined));
  }

  /** A request with no Host header is admitted: browsers always send one, but some load balancers' checks do not. */
  admits(header: string | undefined): boolean {
    if (header === undefined) return true;
    const host = hostIn(header);
    return host !== undefined && (isIP(host) !== 0 || this.names.has(host));
  }
}

function hostIn(header: string): string | undefined {
  const [, ipv6, name] = HOST_HEADER.exec(header.toLowerCase()) ?? [];
  return ipv6 ?? name;
}

export function lacksCertificate({ socket }: IncomingMessage, { tls }: Security): boolean {
  if (!(socket instanceof TLSSocket) || !tls?.value.ca) return false;
  // Node calls a resumed TLS 1.3 session authorized even if its peer never showed a certificate.
  return !socket.authorized || socket.getPeerCertificate()?.raw === undefined;
}

export function lacksToken({ headers: { authorization } }: IncomingMessage, { tokens }: Security): boolean {
  return tokens !== undefined && !tokens.value.accessOf(passwordIn(authorization) ?? bearerIn(authorization));
}

function passwordIn(header = ''): string | undefined {
  const encoded = /^Basic +(\S+)$/i.exec(header)?.[1];
  return encoded && /:(.*)/s.exec(Buffer.from(encoded, 'base64').toString())?.[1];
}

/** Whether everyone who can use the `http` address could also read keys over gRPC. */
export function mayShowKeys(http: Address, grpc: readonly Address[], { tokens, tls }: Security): boolean {
  const wantsCertificate = tls?.value.ca !== undefined;
  if ('path' in http) return !wantsCertificate || grpc.some((address) => 'path' in address);
  if (tokens || wantsCertificate) return true;
  return grpc.some((address) => 'host' in address && reachesAsFar(address.host, http.host));
}

function reachesAsFar(grpcHost: string, httpHost: string): boolean {
  if (isLoopback(httpHost) || grpcHost === httpHost) return true;
  return grpcHost === '[::]' || (grpcHost === '0.0.0.0' && isIPv4(httpHost));
}
