import { describe, expect, test } from 'vitest';
import { ebbstore } from '../../support/command.js';
import {
  admin,
  call,
  committedTotal,
  createTopic,
  eventually,
  growTopic,
  kafka,
  openProducer,
  PATIENCE_MS,
  PATIENT,
  produce,
} from '../cluster.js';
import { EACH_KEY, Group } from '../group.js';
import { LANGUAGES } from '../program.js';
import { client, here, movePosition, there } from '../sidecars.js';

const bounded = { bounded: true };
const clicks = (count: number, value = '') => Array(count).fill(['a', value]);
const deleteBefore = (topic: string, offset: number) =>
  admin('deleteRecords', [{ topic, partition: 0, offset }], PATIENT);
const valuesOf = async (group: Group) => (await group.outputs()).map(({ value }) => value);

describe.for(LANGUAGES)('%s', (language) => {
  test('tombstones and null keys reach the job, and a second run starts where the first ended', async (context) => {
    const group = await new Group(context, `${language}-odd`).create(1, [
      ['a', ''],
      ['a', null],
      [null, ''],
      ['a', ''],
      ['', ''],
    ]);
    const first = group.join(language, here, bounded);
    await first.succeeds();
    expect(first.all('rejected')).toMatchObject([{ reason: 'unreadable', offset: 2 }]);
    expect(first.moves).toEqual(['claimed 0', 'finished 0']);
    expect(await committedTotal(group.name, group.name)).toBe(5);
    await group.send(clicks(1));
    await group.join(language, there, bounded).succeeds();
    const idAt = (offset: number) => `${group.name}-0/record:in:${offset}#0`;
    expect((await group.outputs()).map(({ id, key, value }) => `${id} ${key}=${value.count}`).sort()).toEqual(
      [`${idAt(0)} a=1`, `${idAt(3)} a=1`, `${idAt(4)} =1`, `${idAt(5)} a=2`],
    );
  });

  test('gaps that transactions leave are passed, so that deleting them loses no position', async (context) => {
    const group = await new Group(context, `${language}-gaps`, { job: 'count' }).create(1);
    const { native, send, close } = await openProducer(group.name, {
      ...kafka,
      'transactional.id': group.name,
    });
    await call(native, 'initTransactions', PATIENCE_MS);
    for (const end of ['commitTransaction', 'abortTransaction', 'commitTransaction']) {
      await call(native, 'beginTransaction');
      await send(clicks(1));
      await call(native, end, PATIENCE_MS);
    }
    await close();
    const member = group.join(language, here);
    await group.caughtUp(6);
    await member.stop();
    await deleteBefore(group.name, 6);
    await group.send(clicks(1));
    await group.join(language, here, bounded).succeeds();
    expect(await valuesOf(group)).toEqual([1, 2, 3]);
  });

  test('a position outside the log stops the member, until it is moved on purpose', async (context) => {
    const group = await new Group(context, `${language}-deleted`, { job: 'count' }).create(1, clicks(4));
    const runFrom = async (offset: number) => {
      await movePosition(`${group.name}-0`, offset);
      return group.join(language, here, bounded);
    };
    await deleteBefore(group.name, 3);
    expect(await (await runFrom(1)).fails()).toMatchObject({
      reason: 'POSITION_LOST',
      message: expect.stringMatching(new RegExp(`${group.name}.*deleted offsets 1 to 2`)),
    });
    expect(await (await runFrom(9)).fails()).toMatchObject({ reason: 'POSITION_LOST' });
    await (await runFrom(3)).succeeds();
    expect(await valuesOf(group)).toEqual([1]);
  });

  test('records that are deleted while the member is behind stop it too', async (context) => {
    const group = await new Group(context, `${language}-behind`, { job: 'count' }).create(1, clicks(1));
    const member = group.join(language, here);
    await group.caughtUp();
    member.signal('SIGSTOP');
    // More than the answer to a fetch that is under way can hold.
    for (const _ of [1, 2]) await group.send(clicks(20, 'x'.repeat(100_000)));
    await deleteBefore(group.name, group.sent.length);
    member.signal('SIGCONT');
    expect(await member.fails()).toMatchObject({ reason: 'POSITION_LOST' });
  });

  test('a topic that is made anew stops running and new members, though it is longer', async (context) => {
    const group = await new Group(context, `${language}-anew`, { job: 'count' }).create(1, clicks(100));
    const member = group.join(language, here);
    await group.caughtUp();
    member.signal('SIGSTOP');
    await admin('deleteTopic', group.name, PATIENCE_MS);
    await eventually(() => createTopic(group.name, 1));
    await group.send(clicks(150));
    member.signal('SIGCONT');
    expect(await member.fails()).toMatchObject({ reason: 'POSITION_LOST' });
    expect(await group.join(language, here, bounded).fails()).toMatchObject({ reason: 'POSITION_LOST' });
    expect(await valuesOf(group)).toHaveLength(100);

    await movePosition(`${group.name}-0`, 0);
    await group.join(language, here, bounded).succeeds();
    expect(await valuesOf(group)).toEqual(Array.from({ length: 250 }, (_, index) => index + 1));
  });

  test('a changed partition count stops running and new members, until the stores are rescaled', async (context) => {
    const group = await new Group(context, `${language}-grown`).create(1, EACH_KEY);
    const member = group.join(language, there);
    await group.caughtUp();
    await growTopic(group.name, 3);
    const advice = {
      reason: 'PARTITIONS_CHANGED',
      message: expect.stringContaining(`ebbstore rescale ${group.name} --from 1 --to 3`),
    };
    expect(await member.fails()).toMatchObject(advice);
    expect(await group.join(language, here, bounded).fails()).toMatchObject(advice);
    expect((await client.admin.listStores()).filter((name) => name.startsWith(group.name))).toEqual([]);

    const rescale = `rescale ${group.name} --from 1 --to 3 --partitioner murmur2 --keep-positions`.split(' ');
    expect(await ebbstore([...rescale, '--server', there.address])).toMatchObject({ code: 0 });
    await group.send();
    await group.join(language, here, bounded).succeeds();
    await group.expectUnbrokenCounts();
  });

  test('co-partitioned topics merge by time, each with its watermark, under a broadcast topic', async (context) => {
    const name = `${language}-merge`;
    const topics = { rules: `${name}-rules`, left: name, right: `${name}-right` };
    const at = (timeMs: number, timer = '') => EACH_KEY.map(([key]) => [key, timer, timeMs]);
    const group = new Group(context, name, { job: 'merge', topics, ...bounded });
    await group.create(3, [...at(2000, '5000'), ...at(90_000)]);
    await Promise.all([createTopic(topics.right, 3), createTopic(topics.rules, 1)]);
    await produce(topics.right, [...at(1000, '50000'), ...at(10_000)]);
    await produce(topics.rules, [
      [null, 'lax', 1500],
      [null, 'strict', 3000],
    ]);
    await Promise.all([here, there].map((sidecar) => group.join(language, sidecar).succeeds()));
    const outputs = await group.outputs();
    for (const [key] of EACH_KEY) {
      const lines = outputs.filter((output) => output.key === key).map(({ value }) => value);
      // The right topic holds the watermark short of the second timer.
      expect(lines.sort()).toEqual([
        'left 2 lax',
        'left 4 strict',
        'right 1 none',
        'right 3 strict',
        'timer 5000',
      ]);
    }
    expect(await committedTotal(name, topics.right)).toBe(2 * EACH_KEY.length);

    const unfit = `${name}-unfit`;
    await createTopic(unfit, 2);
    for (const changed of [{ right: unfit }, { rules: unfit }, { right: `${name}-missing` }]) {
      expect(await group.join(language, here, { topics: { ...topics, ...changed } }).fails()).toMatchObject({
        reason: 'TOPIC_UNSUITABLE',
        message: expect.stringContaining(Object.values(changed)[0]),
      });
    }
  });
});
