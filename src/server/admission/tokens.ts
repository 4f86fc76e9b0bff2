import { createHash, timingSafeEqual } from 'node:crypto';

export type Access = 'full' | 'read-only';

const MIN_TOKEN_LENGTH = 16;
/** What HTTP allows in a bearer token. */
const LINE = /^([\w.~+/-]+=*)(?:\s+(full|read-only))?(?:\s+#.*)?$/;

/** The bearer tokens that a server accepts. */
export class Tokens {
  private readonly known: { readonly digest: Buffer; readonly access: Access }[] = [];

  /** Its errors name lines, and never echo them. */
  constructor(file: Buffer) {
    const lines = new TextDecoder('utf-8', { fatal: true }).decode(file).split('\n');
    for (const [index, line] of lines.map((text) => text.trim()).entries()) {
      if (line === '' || line.startsWith('#')) continue;
      const [, token = '', access = 'full'] = LINE.exec(line) ?? [];
      if (token.length < MIN_TOKEN_LENGTH) {
        throw new Error(
          `line ${index + 1} must be a token of ${MIN_TOKEN_LENGTH} or more letters, digits and -._~+/, ` +
            'and after it, if you like, "read-only" or "full"',
        );
      }
      if (this.accessOf(token)) throw new Error(`line ${index + 1} repeats an earlier token`);
      this.known.push({ digest: digestOf(token), access: access as Access });
    }
    if (this.known.length === 0) throw new Error('it holds no token');
  }

  /** Takes as long for a near miss as for any other, and as long for the first token as for the last. */
  accessOf(token: string): Access | undefined {
    const offered = digestOf(token);
    let found: Access | undefined;
    for (const { digest, access } of this.known) if (timingSafeEqual(digest, offered)) found = access;
    return found;
  }
}

/** The token in an `authorization` header, or '' if it has none. */
export function bearerIn(header: string | undefined): string {
  return /^Bearer +(\S+)$/i.exec(header ?? '')?.[1] ?? '';
}

function digestOf(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}
