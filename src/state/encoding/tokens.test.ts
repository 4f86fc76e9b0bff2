// Event tokens and page tokens come back from clients, and so may be anything.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { puts, STORE, startCore, stateOf } from '../../../test/model/core.js';
import { fuzzing } from '../../../test/support/form.js';

/** Tokens with a byte changed, cut short, or lengthened, at times beyond the longest key. */
function damaged(token: string): string[] {
  const at = fc.nat(token.length - 1);
  const byte = fc.nat(255).map((code) => String.fromCharCode(code));
  const changes = fc.oneof(
    fc.tuple(at, byte).map(([index, other]) => token.slice(0, index) + other + token.slice(index + 1)),
    at.map((index) => token.slice(0, index + 1)),
    fc
      .tuple(byte, fc.constantFrom(1, 9, 1890, 1950, 5000))
      .map(([other, count]) => token + other.repeat(count)),
  );
  return fc.sample(changes, fuzzing(300)).filter((other) => other !== token);
}

const outcomesOf = (answers) => new Set(answers.map(({ reason, type }) => reason ?? type));

test('a damaged event token is refused or ignored, and acknowledges nothing', async () => {
  const core = await startCore([stateOf('s', { ttl: { ttlMs: 1 }, notifyOnExpiry: true })]);
  const timers = ['a', 'b'].map((key) => ({ type: 'setTimer', key, timeDomain: 'processing', timeMs: 0 }));
  await core.execute([...puts('s', 2), ...timers]);
  core.clock.advance(1);
  const [polled] = await core.execute([{ type: 'pollEvents' }]);
  await core.restart();
  const tokens = ['', ...polled.events.flatMap(({ token }) => damaged(token))];
  const answers = await core.pipeline(tokens.map((token) => ({ type: 'ackEvents', tokens: [token] })));
  expect(outcomesOf(answers)).toEqual(new Set(['done', 'INVALID_OPERATION']));
  // One bad token refuses the good ones beside it too.
  await core.pipeline([{ type: 'ackEvents', tokens: [polled.events[0].token, 'bad'] }]);
  expect(await core.execute([{ type: 'pollEvents' }])).toEqual([polled]);
  expect(await core.host.verify(STORE)).toEqual([]);
});

test('a page token is refused if it is damaged, or belongs to another read', async () => {
  const kind = { type: 'list', maxLength: 0 };
  const core = await startCore([stateOf('s', { kind }), stateOf('other', { kind })]);
  const range = { type: 'range', state: 's', key: 'a', limit: 1 };
  const [, { nextPageToken }] = await core.execute([{ ...range, type: 'append', values: ['x', 'y'] }, range]);
  const next = { ...range, pageToken: nextPageToken };
  const answers = await core.pipeline([
    ...damaged(nextPageToken).map((pageToken) => ({ ...range, pageToken })),
    ...[{ key: 'b' }, { namespace: 'n' }, { state: 'other' }, { reverse: true }].map((change) => ({
      ...next,
      ...change,
    })),
  ]);
  expect(outcomesOf(answers)).toEqual(new Set(['INVALID_OPERATION']));
  expect(await core.execute([next])).toMatchObject([{ entries: [{ content: 'y' }] }]);
});
