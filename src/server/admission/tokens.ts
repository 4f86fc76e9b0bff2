import { createHash, timingSafeEqual } from 'node:crypto';

export type Access = 'full' | 'read-only';

const MIN_TOKEN_LENGTH = 16;
/** A line of the token file: a token in the characters that HTTP allows, then optionally its access and a comment. */
const LINE = /^([\w.~+/-]+=*)(?:\s+(full|read-only))?(?:\s+#.*)?$/;

/** The bearer tokens that a server accepts. */
export class Tokens {
  private readonly known: { readonly digest: Buffer; readonly access: Access }[] = [];

  /** Parses a token file. Errors give a line's number and never its text, which may be a secret. */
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

  /** Compares with every known token in constant time, so that timing reveals neither a near miss nor which matched. */
  accessOf(token: string): Access | undefined {
    const offered = digestOf(token);
    let found: Access | undefined;
    for (const { digest, access } of this.known) if (timingSafeEqual(digest, offered)) found = access;
    return found;
  }
}

/** Returns the token in an `authorization` header, or '' if it has none. */
export function bearerIn(header: string | undefined): string {
  return /^Bearer +(\S+)$/i.exec(header ?? '')?.[1] ?? '';
}

function digestOf(token: string): Buffer {
  return createHash('sha256').update(token).digest();
}
