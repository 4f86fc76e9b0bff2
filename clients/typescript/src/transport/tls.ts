import { isIP } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import { type ChannelCredentials, type ChannelOptions, credentials } from '@grpc/grpc-js';

/** Certificates and keys are PEM. */
export interface TlsOptions {
  /** Default: Node's trusted authorities. */
  readonly ca?: string | Buffer;
  /** With `key`, for mutual TLS. */
  readonly cert?: string | Buffer;
  readonly key?: string | Buffer;
  /** The name to expect in the server's certificate, if it is not the address's. */
  readonly serverName?: string;
}

export interface Security {
  readonly credentials: ChannelCredentials;
  readonly options: ChannelOptions;
}

/** grpc-js always sends a server name (SNI). TLS forbids an IP address there, and Node 26 throws at one. */
const NAME_FOR_IP = 'ip-address.invalid';

export function securityFor(address: string, tls: TlsOptions | undefined): Security {
  if (!tls) return { credentials: credentials.createInsecure(), options: {} };
  const [ca, key, cert] = [tls.ca, tls.key, tls.cert].map((pem) =>
    pem === undefined ? null : Buffer.from(pem),
  );
  const expected = tls.serverName || address.replace(/^\[?(.*?)\]?:\d+$/, '$1');
  if (!isIP(expected)) {
    return {
      credentials: credentials.createSsl(ca, key, cert),
      options: tls.serverName ? { 'grpc.ssl_target_name_override': tls.serverName } : {},
    };
  }
  return {
    credentials: credentials.createSsl(ca, key, cert, {
      checkServerIdentity: (name, peer) => checkServerIdentity(name === NAME_FOR_IP ? expected : name, peer),
    }),
    options: { 'grpc.ssl_target_name_override': NAME_FOR_IP },
  };
}
