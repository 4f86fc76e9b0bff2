// Everything that relies on private or experimental parts of grpc-js. Check this file when you upgrade it.
import type { ServerHttp2Stream } from 'node:http2';
import {
  experimental,
  type Metadata,
  type ServerCredentials,
  type ServerInterceptingCall,
  type ServerInterceptingCallInterface,
} from '@grpc/grpc-js';

export interface Transport {
  readonly stream: ServerHttp2Stream;
  readonly metadata: Metadata;
}

export interface Certificates {
  readonly cert: Buffer;
  readonly key: Buffer;
  /** The CA that must have signed a client's certificate. Unset if clients need none. */
  readonly ca: Buffer | undefined;
}

/**
 * Exposes a call's private fields. No public API shows a request that is half received, or ends a call whose peer
 * reads nothing.
 */
export function transportOf(call: ServerInterceptingCallInterface): Transport {
  return call as ServerInterceptingCallInterface & Transport;
}

/** Lets an interceptor pass a call on as it is. The wrapper that the types ask for would slow every message down. */
export function unwrapped(call: ServerInterceptingCallInterface): ServerInterceptingCall {
  return call as ServerInterceptingCall;
}

/** Returns TLS credentials that pick up new certificates with no restart. Only an experimental API offers that. */
export function reloadingCredentials(
  current: () => Certificates,
  onChange: (listener: (certificates: Certificates) => void) => void,
): ServerCredentials {
  const follow = (tell: (certificates: Certificates) => void): void => {
    onChange(tell);
    // grpc-js starts to watch only after it has added its listeners.
    process.nextTick(() => tell(current()));
  };
  const provider: experimental.CertificateProvider = {
    addIdentityCertificateListener: (listener) =>
      follow(({ cert, key }) => listener({ certificate: cert, privateKey: key })),
    addCaCertificateListener: (listener) => follow(({ ca }) => listener(ca ? { caCertificate: ca } : null)),
    // The listeners live as long as the server.
    removeIdentityCertificateListener: () => {},
    removeCaCertificateListener: () => {},
  };
  const isMutual = current().ca !== undefined;
  return experimental.createCertificateProviderServerCredentials(
    provider,
    isMutual ? provider : null,
    isMutual,
  );
}
