import { readFileSync } from 'node:fs';
import { status } from '@grpc/grpc-js';
import { expect, test } from 'vitest';
import { EbbError, toEbbError } from '../../base/errors.js';
import { codeOf, statusOf } from './status.js';

const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');

test('the docs list every reason, with its code', () => {
  const reasons = [...read('../../base/errors.ts').matchAll(/^ {2}\| '(\w+)'/gm)].map(([, reason]) => reason);
  const rows = [
    ...read('../../../docs/reference/errors-and-limits.md').matchAll(/^\| `([A-Z_]+)` +\| `([A-Z_]+)` +\|/gm),
  ];
  expect(reasons).toContain('FENCED');
  expect(Object.fromEntries(rows.map(([, reason, code]) => [reason, code]))).toEqual(
    Object.fromEntries(reasons.map((reason) => [reason, status[codeOf(new EbbError(reason, ''))]])),
  );
});

test("a library's numeric error code does not become the status, and its text is made safe", () => {
  const thrown = Object.assign(new Error(`\ud800\n${'x'.repeat(300_000)}`), { code: 5 });
  expect(statusOf(toEbbError(thrown))).toMatchObject({
    code: status.INTERNAL,
    details: expect.stringMatching(/^[ -~]{1,400}$/),
  });
});
