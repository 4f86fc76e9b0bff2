import { describe, expect, test } from 'vitest';
import { readTopic } from '../cluster.js';
import { EACH_KEY, Group } from '../group.js';
import { LANGUAGES } from '../program.js';
import { client, here, there } from '../sidecars.js';

const placesOf = (records) => new Set(records.map(({ key, partition }) => `${key} in ${partition}`));

describe.for(LANGUAGES)('%s', (language) => {
  test.for([
    ['cooperative', {}],
    ['eager', { assignor: 'range' }],
    ['server-side', { groupProtocol: 'consumer' }],
  ])('%s rebalancing hands stores over with nothing to replay', async ([kind, settings], context) => {
    const group = await new Group(context, `${language}-${kind}`, settings).create(2, EACH_KEY);
    const first = group.join(language, here);
    await group.published();
    await group.balanced(first);
    const second = group.join(language, there);
    await group.underTraffic(async () => {
      await group.balanced(first, second);
      if (kind !== 'eager') expect(first.all('released')).toHaveLength(1);
      await first.stop();
      await group.balanced(second);
    });
    await group.caughtUp();
    await second.stop();
    await group.expectUnbrokenCounts();
    expect([...first.all('lost'), ...second.all('lost')]).toEqual([]);
    // The test's producer partitions by murmur2, as the sink must.
    expect(placesOf(await group.outputs())).toEqual(placesOf(await readTopic(group.name, 2)));
  });

  test('a static member that restarts gets its partitions back, and disturbs no other', async (context) => {
    const group = await new Group(context, `${language}-static`, { sessionTimeoutMs: 300_000 }).create(2);
    const stays = group.join(language, here, { instanceId: 'stays' });
    await group.balanced(stays);
    const start = () => group.join(language, there, { instanceId: 'restarts' });
    const restarts = start();
    await group.balanced(stays, restarts);
    await restarts.stop();
    const before = stays.moves;
    const restarted = start();
    await group.send();
    await group.caughtUp();
    expect(restarted.moves).toEqual([restarts.moves[0]]);
    expect(stays.moves).toEqual(before);
    await group.expectUnbrokenCounts();

    start();
    expect(await restarted.fails()).toMatchObject({
      reason: 'KAFKA_FAILED',
      message: expect.stringMatching(/fatal|fenced/i),
    });
  });

  test('the rightful member takes its store back from a stray claim', async (context) => {
    const group = await new Group(context, `${language}-stray`).create(1, EACH_KEY);
    const member = group.join(language, here);
    await group.caughtUp();
    const stray = await client.own(`${group.name}-0`, {});
    expect(await stray.ended).toMatchObject({ reason: 'FENCED' });
    await group.send();
    await group.caughtUp();
    await member.stop();
    await group.expectUnbrokenCounts();
    expect(member.moves).toEqual(['claimed 0', 'claimed 0', 'released 0']);
  });
});
