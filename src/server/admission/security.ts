import { createPrivateKey, X509Certificate } from 'node:crypto';
import { BlockList, isIP } from 'node:net';
import { createSecureContext } from 'node:tls';
import { ServerCredentials } from '@grpc/grpc-js';
import { quote } from '../../base/errors.js';
import { type Certificates, reloadingCredentials } from '../grpc-internals.js';
import { type Address, formatAddress } from '../listen.js';
import { Reloading } from './reloading.js';
import { Tokens } from './tokens.js';

const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----.*?(?:-----END CERTIFICATE-----|$)/gs;

const loopback = new BlockList();
loopback.addSubnet('127.0.0.0', 8, 'ipv4');
loopback.addAddress('::1', 'ipv6');

export interface SecuritySettings {
  readonly tokens?: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly tlsClientCa?: string;
  readonly insecure?: boolean;
}

/** Who may talk to a server. With neither tokens nor a client CA, anybody who can reach an address may. */
export interface Security {
  readonly tokens?: Reloading<Tokens>;
  /** For TCP addresses. A Unix socket is guarded by its file's mode. */
  readonly tls?: Reloading<Certificates>;
  readonly insecure?: boolean;
}

export async function loadSecurity({
  tokens,
  tlsCert,
  tlsKey,
  tlsClientCa,
  insecure,
}: SecuritySettings): Promise<Security> {
  if (!tlsCert !== !tlsKey || (tlsClientCa && !tlsCert)) {
    throw new Error('TLS needs both --tls-cert and --tls-key, and --tls-client-ca needs TLS.');
  }
  const tlsFiles = [tlsCert, tlsKey, tlsClientCa].flatMap((path) => path ?? []);
  return {
    tokens: tokens ? await Reloading.load([tokens], ([file]) => new Tokens(file as Buffer)) : undefined,
    tls: tlsCert ? await Reloading.load(tlsFiles, parseCertificates) : undefined,
    insecure,
  };
}

/** Accepts loopback addresses and `localhost` only, since any other name could resolve to anything. */
export function isLoopback(host: string): boolean {
  const bare = host.replace(/^\[(.*)\]$/, '$1');
  const family = isIP(bare);
  return family === 0
    ? bare.toLowerCase() === 'localhost'
    : loopback.check(bare, family === 4 ? 'ipv4' : 'ipv6');
}

export function isExposed(address: Address): boolean {
  return 'host' in address && !isLoopback(address.host);
}

export function checkExposure(address: Address, { tokens, tls, insecure }: Security): void {
  if (!isExposed(address) || tokens || tls?.value.ca || insecure) return;
  throw new Error(
    `Anybody who can reach ${quote(formatAddress(address))} could use it. ` +
      'Give --tokens or --tls-client-ca, or --insecure if the network is the guard.',
  );
}

export function credentialsFor(address: Address, { tls }: Security): ServerCredentials {
  if (!tls || 'path' in address) return ServerCredentials.createInsecure();
  return reloadingCredentials(
    () => tls.value,
    (listener) => tls.listeners.add(listener),
  );
}

function parseCertificates([cert, key, ca]: Buffer[]): Certificates {
  const certificates = { cert: cert as Buffer, key: key as Buffer, ca };
  // Node's TLS skips certificates that it cannot parse, and with an empty CA file it would trust the public CAs.
  for (const file of [certificates.cert, ca]) {
    const found = file?.toString().match(PEM_CERTIFICATE);
    if (found === null) throw new Error('a file holds no PEM certificate');
    for (const pem of found ?? []) new X509Certificate(pem);
  }
  if (!new X509Certificate(certificates.cert).checkPrivateKey(createPrivateKey(certificates.key))) {
    throw new Error('the key is not that of the certificate');
  }
  createSecureContext(certificates);
  return certificates;
}
