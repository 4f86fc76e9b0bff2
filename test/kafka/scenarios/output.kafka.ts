import { describe, expect, test } from 'vitest';
import { readTopic } from '../cluster.js';
import { EACH_KEY, Group } from '../group.js';
import { LANGUAGES } from '../program.js';
import { here, ownSidecar, there } from '../sidecars.js';

const exactlyOnce = true;
/** Its successor need not wait for a session to end. */
const replaceable = { instanceId: 'only' };

describe.for(LANGUAGES)('%s', (language) => {
  test('at least once: output that is written again after a lost disk has the same id', async (context) => {
    const group = new Group(context, `${language}-again`, { job: 'count', ...replaceable });
    await group.create(1, EACH_KEY);
    const doomed = group.join(language, await ownSidecar(context, { args: [] }));
    await group.caughtUp();
    await doomed.kill();
    await group.join(language, here, { bounded: true }).succeeds();
    const once = EACH_KEY.map(([key], offset) => `${group.name}-0/record:in:${offset}#0 ${key}=1`);
    const lines = (await group.outputs()).map(({ id, key, value }) => `${id} ${key}=${value}`);
    expect(lines.sort()).toEqual([...once, ...once].sort());
  });

  test('exactly once: over crashes of the member and of a sidecar that has no repository', async (context) => {
    const progressTopic = `${language}-progress`;
    const group = new Group(context, `${language}-restart`, { exactlyOnce, progressTopic, ...replaceable });
    await group.create(2, EACH_KEY);
    const sidecar = await ownSidecar(context, { args: [] });
    let member = group.join(language, sidecar);
    await group.underTraffic(async () => {
      await group.published();
      await member.kill();
      member = group.join(language, sidecar);
      await group.published();
      await sidecar.restart('SIGKILL');
    });
    await group.caughtUp();
    await member.stop();
    await group.expectUnbrokenCounts();
    const markerKeys = new Set((await readTopic(progressTopic, 1)).map(({ key }) => String(key)));
    expect(markerKeys).toEqual(new Set([0, 1].map((partition) => `ebbstore.${group.name}-${partition}`)));
  });

  test('exactly once: over a hand-over, a pause past the session and a lost disk', async (context) => {
    const group = await new Group(context, `${language}-moves`, { exactlyOnce }).create(2, EACH_KEY);
    const steady = group.join(language, there);
    const sidecar = await ownSidecar(context);
    await group.published();
    const unlucky = group.join(language, sidecar, { sessionTimeoutMs: 6000 });
    const shareWork = async () => {
      await group.balanced(steady, unlucky);
      await group.published();
    };
    await group.underTraffic(async () => {
      await shareWork();
      unlucky.signal('SIGSTOP');
      await group.balanced(steady);
      await group.published();
      unlucky.signal('SIGCONT');
      await group.until(() => expect(unlucky.all('lost')).not.toEqual([]));
      await shareWork();
      await Promise.all([unlucky.kill(), sidecar.dispose()]);
      await group.balanced(steady);
    });
    await group.published();
    await steady.stop();
    await group.expectUnbrokenCounts();
  });

  test.for([
    ['at least once', false],
    ['exactly once', true],
  ])(
    '%s: an output that is too large goes to the hook, and no other with it',
    async ([, exactlyOnce], context) => {
      const group = new Group(context, `${language}-large-${exactlyOnce}`, { exactlyOnce, bounded: true });
      // Too large for the topic even if it is compressed, for the library, and for the outbox.
      const [forTopic, forLibrary, forOutbox] = [600_000, 1_500_000, 3_500_000];
      const paddings = [forTopic, 0, 0, forTopic, 0, forLibrary, 0, 0, forOutbox, 6000, 6000, 6000, 0];
      const records = paddings.map((padding) => ['a', String(padding)]);
      const idAt = (offset: number) => `${group.name}-0/record:in:${offset}#0`;
      await group.create(1, records.slice(0, 1), { 'max.message.bytes': '10000' });
      const { message } = await group.join(language, here).fails();
      expect(message).toContain(idAt(0));
      expect(message).toMatch(/600,?\d{3}/);
      expect(message).toMatch(/on_?undeliverable/i);

      await group.send(records.slice(1));
      const member = group.join(language, here, { skipUndeliverable: true });
      await member.succeeds();
      const offsets = [...paddings.keys()];
      const isLarge = (offset: number) => paddings[offset] >= forTopic;
      const refused = new Map(member.all('undeliverable').map((event) => [event.id, event]));
      expect([...refused.keys()].sort()).toEqual(offsets.filter(isLarge).map(idAt));
      for (const offset of offsets.filter(isLarge)) {
        expect(refused.get(idAt(offset))).toMatchObject({ topic: group.output, key: 'a' });
        expect(refused.get(idAt(offset)).bytes).toBeGreaterThan(paddings[offset]);
      }
      const counts = (await group.outputs()).map(({ value }) => value.count);
      expect(exactlyOnce ? counts : [...new Set(counts)]).toEqual(
        offsets.filter((offset) => !isLarge(offset)).map((offset) => offset + 1),
      );
    },
  );
});
