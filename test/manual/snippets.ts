// Reads code blocks out of the manual's pages. programs.ts builds and runs them.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** As they are written after a code fence. */
export const LANGUAGES = ['ts', 'python', 'go', 'java'] as const;
export type Language = (typeof LANGUAGES)[number];

export interface Block {
  /** The text of the nearest heading above the block. */
  heading: string;
  language: string;
  code: string;
}

/** All code blocks of a page, whose path is relative to the checkout. */
export function blocksOf(page: string): Block[] {
  const headingOrBlock = /^#+ (?<title>[^\n]*)|^```(?<language>\w*)\n(?<code>.*?)^```/gms;
  const blocks: Block[] = [];
  let heading = '';
  for (const { groups } of readFileSync(join(ROOT, page), 'utf8').matchAll(headingOrBlock)) {
    const { title, language = '', code = '' } = groups ?? {};
    if (title) heading = title;
    else blocks.push({ heading, language, code });
  }
  return blocks;
}

/** One block under a heading. By convention, a `text` block holds what the section's programs print. */
export function snippet(page: string, heading: string, language: string, index = 0): string {
  const block = blocksOf(page).filter((it) => it.heading === heading && it.language === language)[index];
  if (!block) throw new Error(`${page} has no ${language} block number ${index} under "${heading}".`);
  return block.code;
}

/** Like `String.replace`, but fails if the page no longer has the text, so that a test cannot go stale unnoticed. */
export function replaced(code: string, old: string | RegExp, replacement: string): string {
  const result = code.replace(old, () => replacement);
  if (result === code) throw new Error(`The snippet does not contain ${old}:\n${code}`);
  return result;
}
