import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** A file of the public web log, which is kept beside the repository and not in it. */
export function realFile(name: string): string {
  return fileURLToPath(new URL(`../../../shared/data/${name}`, import.meta.url));
}

export const hasRealData = existsSync(realFile('web-requests.csv'));
