import { execFileSync } from 'node:child_process';
import { join } from 'node:path';

/** A new authority in the directory, with a certificate for loopback and one for a client. Needs `openssl`. */
export function makeCertificates(directory: string, name = 'test') {
  const path = (file: string): string => join(directory, `${name}-${file}.pem`);
  const make = (who: string, ...more: string[]): void => {
    const key = [
      '-newkey',
      'ec',
      '-pkeyopt',
      'ec_paramgen_curve:prime256v1',
      '-nodes',
      '-keyout',
      path(`${who}-key`),
    ];
    execFileSync(
      'openssl',
      ['req', '-x509', ...key, '-out', path(who), '-days', '2', '-subj', `/CN=${name}-${who}`, ...more],
      { stdio: 'pipe' },
    );
  };
  const signed = ['-CA', path('ca'), '-CAkey', path('ca-key'), '-addext', 'basicConstraints=CA:FALSE'];
  make('ca');
  make('server', ...signed, '-addext', 'subjectAltName=DNS:localhost,IP:127.0.0.1');
  make('client', ...signed);
  return {
    ca: path('ca'),
    cert: path('server'),
    key: path('server-key'),
    clientCert: path('client'),
    clientKey: path('client-key'),
  };
}
