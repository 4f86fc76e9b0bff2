import { describe, expect, test } from 'vitest';
import { BUILD_TIMEOUT_MS, usePrograms } from './programs.js';
import { LANGUAGES, snippet } from './snippets.js';

const programs = usePrograms();
const CLIENTS = { python: 'python', go: 'go', java: 'java' };

describe.each(LANGUAGES)('in %s', { timeout: BUILD_TIMEOUT_MS }, (language) => {
  const source =
    language === 'ts'
      ? snippet('docs/guides/workers.md', 'A first worker', language)
      : snippet(`clients/${CLIENTS[language]}/README.md`, 'Workers', language);
  const first = programs.add(language, source);

  test('the first worker reports once, and a second run adds nothing', async () => {
    expect(await first.run()).toMatch(/record 1 is unreadable.*u1 clicked 2 times/s);
    expect(await first.run()).not.toContain('u1');
  });
});
