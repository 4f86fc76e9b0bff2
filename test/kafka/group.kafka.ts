import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { broadcastState, connect, defineJob, reducingState, string } from '@ebbstore/client';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { createGroupWorker, kafkaSink } from '../../clients/typescript-kafka/dist/index.js';
import { ebbstore } from '../support/command.js';
import { TestServer } from '../support/server.js';
import {
  admin,
  committedTotal,
  createTopic,
  eventually,
  growTopic,
  kafka,
  library,
  membersOf,
  produce,
  readTopic,
} from './cluster.js';

const alone = await TestServer.start();
const args = ['--checkpoints', `file:${alone.directory}/repository`];
const servers = [await TestServer.start({ args }), await TestServer.start({ args }), alone];
const [here, there, withoutRepository] = servers.map(({ address }) => connect(address));
afterAll(async () => {
  for (const client of [here, there, withoutRepository]) await client.close();
  for (const server of servers) await server.dispose();
});

const states = { count: reducingState('sum') };
const counting = defineJob(states)
  .input('in', {
    decode: (record) => record,
    key: ({ key }) => key,
    async onRecord({ value }, { key, state, emit }) {
      if (value === null) state.count.clear();
      else emit(`${key}=${await state.count.add(1)}`);
    },
  })
  .onRejected(({ reason, record }, { emit }) => emit(`${reason} ${record.value}`));

const keys = [...'abcdefghijkl'];
const eachKey = keys.map((key) => [key, '']);
const counted = (count: number) => keys.map((key) => `${key}=${count}`);

/** A member whose group, stores and topic are all called `name`. */
function join(name: string, { client = here, job = counting, settings = {}, ...options } = {}) {
  const outputs = [];
  const events = [];
  const group = createGroupWorker(client, job, {
    name,
    kafka: { ...kafka, ...(!settings['group.protocol'] && { 'heartbeat.interval.ms': 200 }), ...settings },
    topics: { in: name },
    sink: { write: (batch) => void outputs.push(...batch.map(({ value }) => value)) },
    onPartition: ({ type, partition }) => events.push(`${type} ${partition}`),
    onWarning() {},
    ...options,
  });
  const ended = group.run();
  ended.catch(() => {});
  onTestFinished(() => group.stop().catch(() => {}));
  const sees = (expected) => eventually(() => expect(outputs.toSorted()).toEqual(expected.toSorted()));
  return { outputs, events, ended, sees, stop: () => group.stop() };
}

async function readToEnd(name: string, options = {}) {
  const { ended, outputs } = join(name, { bounded: true, ...options });
  await ended;
  return outputs.sort();
}

async function filledTopic(name: string, partitions: number, records = eachKey) {
  await createTopic(name, partitions);
  await produce(name, records);
}

test('tombstones and null keys reach the job, and a second run starts where the first ended', async () => {
  await filledTopic('odd', 1, [
    ['a', ''],
    ['a', null],
    [null, 'keyless'],
    ['a', ''],
    ['', ''],
  ]);
  expect(await readToEnd('odd')).toEqual(['=1', 'a=1', 'a=1', 'unreadable keyless']);
  expect(await committedTotal('odd', 'odd')).toBe(5);
  await produce('odd', [['a', '']]);
  expect(await readToEnd('odd')).toEqual(['a=2']);
});

test('gaps that transactions leave are passed, so that deleting them loses no position', async () => {
  await createTopic('gaps', 1);
  const producer = new library.Producer({ ...kafka, 'transactional.id': 'gaps' });
  const call = (method, ...rest) => promisify(producer[method]).call(producer, ...rest);
  await call('connect', {});
  await call('initTransactions', 100_000);
  for (const end of ['commitTransaction', 'abortTransaction', 'commitTransaction']) {
    await call('beginTransaction');
    producer.produce('gaps', 0, Buffer.from(end), 'a');
    await call('flush', 100_000);
    await call(end, 100_000);
  }
  await call('disconnect');
  const member = join('gaps');
  await eventually(async () => expect(await committedTotal('gaps', 'gaps')).toBe(6));
  await member.stop();
  expect(member.outputs).toEqual(['a=1', 'a=2']);
  await admin('deleteRecords', [{ topic: 'gaps', partition: 0, offset: 6 }], {});
  await produce('gaps', [['a', '']]);
  expect(await readToEnd('gaps')).toEqual(['a=3']);
});

test('a position that Kafka has deleted stops the worker, until it is moved on purpose', async () => {
  await filledTopic('deleted', 1, [['a', '']]);
  await readToEnd('deleted');
  await produce('deleted', [
    ['a', ''],
    ['a', ''],
    ['a', ''],
  ]);
  await admin('deleteRecords', [{ topic: 'deleted', partition: 0, offset: 3 }], {});
  await expect(readToEnd('deleted')).rejects.toMatchObject({
    reason: 'POSITION_LOST',
    message: expect.stringContaining(
      'partition 0 of topic "deleted" from offset 1, but Kafka has deleted offsets 1 to 2',
    ),
  });
  const moveTo = async (offset) => {
    const owner = await here.own('deleted-0', {});
    await owner.transaction(() => owner.setPosition('in', offset));
    await owner.release();
  };
  await moveTo(3);
  expect(await readToEnd('deleted')).toEqual(['a=2']);
  await moveTo(9);
  await expect(readToEnd('deleted')).rejects.toThrow('it ends at 4');
});

test('records that are deleted while the worker is behind stop it too', async () => {
  const total = 6000;
  await createTopic('behind', 1);
  await produce('behind', Array(total).fill(['a', 'x'.repeat(1000)]));
  let deletion: Promise<unknown> | undefined;
  const write = () => {
    deletion ??= admin('deleteRecords', [{ topic: 'behind', partition: 0, offset: total }], {});
    return deletion;
  };
  const settings = { 'queued.min.messages': 1, 'max.partition.fetch.bytes': 10_000 };
  const { ended } = join('behind', { sink: { write }, commitRecords: 1, concurrency: 1, settings });
  await expect(ended).rejects.toMatchObject({ reason: 'POSITION_LOST' });
});

test('a changed partition count stops running and new workers, until the stores are rescaled to it', async () => {
  await filledTopic('grown', 1);
  const member = join('grown');
  await member.sees(counted(1));
  await growTopic('grown', 3);
  const advice = (from) => ({
    reason: 'PARTITIONS_CHANGED',
    message: expect.stringContaining(`ebbstore rescale grown --from ${from} --to 3`),
  });
  await expect(member.ended).rejects.toMatchObject(advice(1));
  await expect(readToEnd('grown', { client: there })).rejects.toMatchObject(advice(1));
  expect((await there.admin.listStores()).filter((name) => name.startsWith('grown'))).toEqual([]);

  const rescale = async (from, to) => {
    const flags = `--from ${from} --to ${to} --partitioner murmur2 --keep-positions`.split(' ');
    expect((await ebbstore(['rescale', 'grown', ...flags, '--server', servers[0].address])).stderr).toBe('');
  };
  await rescale(1, 2);
  await expect(readToEnd('grown')).rejects.toMatchObject(advice(2));
  await rescale(2, 3);
  await produce('grown', eachKey);
  expect(await readToEnd('grown', { client: there })).toEqual(counted(2));
});

test('a sidecar without a repository notices a changed partition count as well', async () => {
  await filledTopic('local', 2);
  expect(await readToEnd('local', { client: withoutRepository })).toEqual(counted(1));
  await growTopic('local', 3);
  await expect(readToEnd('local', { client: withoutRepository })).rejects.toThrow('--from 2 --to 3');
});

test('co-partitioned topics merge by time, each with its watermark, and every store reads a broadcast topic', async () => {
  const timed = (label) => ({
    decode: ({ key, value }) => ({ key, timeMs: Number(value) }),
    key: ({ key }) => key,
    time: ({ timeMs }) => timeMs,
    async onRecord({ timeMs }, { key, state, emit, setTimer }) {
      if (timeMs === 2000) for (const dueMs of [5000, 50_000]) setTimer(dueMs);
      emit(`${key} ${label} ${await state.count.add(1)} ${await state.rules.get('mode')}`);
    },
  });
  const job = defineJob({ ...states, rules: broadcastState(string(), string()) })
    .broadcast('rules', {
      decode: ({ value }) => String(value),
      onRecord: (mode, { state }) => state.rules.put('mode', mode),
    })
    .input('left', timed('left'))
    .input('right', timed('right'))
    .onTimer(({ timeMs }, { key, emit }) => emit(`${key} timer ${timeMs}`))
    .onRejected(({ message }, { emit }) => emit(message));
  const at = (...times) => times.flatMap((time) => keys.map((key) => [key, String(time)]));
  await filledTopic('left', 3, at(2000, 90_000));
  await filledTopic('right', 3, at(1000, 10_000));
  await filledTopic('rules', 1, [
    [null, 'lax'],
    [null, 'strict'],
  ]);
  const topics = { left: 'left', right: 'right', rules: 'rules' };
  const members = [here, there].map((client) => join('pairs', { client, job, topics, bounded: true }));
  await Promise.all(members.map(({ ended }) => ended));
  // The right topic holds the watermark short of the second timer.
  const each = ['right 1 strict', 'left 2 strict', 'right 3 strict', 'timer 5000', 'left 4 strict'];
  expect(members.flatMap(({ outputs }) => outputs).sort()).toEqual(
    keys.flatMap((key) => each.map((line) => `${key} ${line}`)).sort(),
  );
  expect(await committedTotal('pairs', 'right')).toBe(2 * keys.length);

  await createTopic('two', 2);
  const refused = (changed) => expect(readToEnd('pairs', { job, topics: { ...topics, ...changed } })).rejects;
  await refused({ right: 'two' }).toThrow('Topic "two" has 2 partitions, and "left" has 3');
  await refused({ rules: 'two' }).toThrow('a broadcast topic must have one');
  await refused({ right: 'missing' }).toThrow('Kafka has no topic "missing"');
});

test.each([
  ['cooperative', {}],
  ['eager', { 'partition.assignment.strategy': 'range' }],
  ['server-side', { 'group.protocol': 'consumer' }],
])('%s rebalancing hands a store over with nothing to replay', async (name, settings) => {
  await filledTopic(name, 2);
  const first = join(name, { settings });
  await first.sees(counted(1));
  const second = join(name, { settings, client: there });
  await eventually(() => expect(second.events).toHaveLength(1));
  await first.stop();
  await produce(name, eachKey);
  await second.sees(counted(2));
  expect(first.outputs).toHaveLength(keys.length);
});

test('a claim that outlasts the poll interval and the session does not cost the membership', async () => {
  await filledTopic('slow', 1);
  servers[1].signal('SIGSTOP');
  onTestFinished(() => servers[1].signal('SIGCONT'));
  const settings = { 'max.poll.interval.ms': 4000, 'session.timeout.ms': 4000 };
  const member = join('slow', { client: there, settings });
  const [{ memberId }] = await eventually(async () => {
    const members = await membersOf('slow');
    expect(members[0].assignment.topicPartitions).toHaveLength(1);
    return members;
  });
  await sleep(6000);
  servers[1].signal('SIGCONT');
  await member.sees(counted(1));
  expect(member.events).toEqual(['claimed 0']);
  expect(await membersOf('slow')).toMatchObject([{ memberId }]);
});

test('a static member that restarts gets its partitions back, and disturbs no other', async () => {
  await filledTopic('static', 2);
  const as = (id, client) => join('static', { client, settings: { 'group.instance.id': id } });
  const stays = as('stays', here);
  await stays.sees(counted(1));
  const restarts = as('restarts', there);
  await eventually(() => expect(restarts.events).toHaveLength(1));
  await restarts.stop();
  const before = [...stays.events];
  const restarted = as('restarts', there);
  await produce('static', eachKey);
  await eventually(() => expect(stays.outputs.length + restarted.outputs.length).toBe(2 * keys.length));
  expect(restarted.events).toEqual([restarts.events[0]]);
  expect(stays.events).toEqual(before);

  as('restarts', there);
  await expect(restarted.ended).rejects.toThrow(/fatal|fenced/i);
});

test('the rightful member takes its store back from a stray claim', async () => {
  await filledTopic('stray', 1);
  const member = join('stray');
  await member.sees(counted(1));
  await eventually(async () => expect(await committedTotal('stray', 'stray')).toBe(keys.length));
  const stray = await here.own('stray-0', {});
  expect(await stray.ended).toMatchObject({ reason: 'FENCED' });
  await produce('stray', eachKey);
  await member.sees([...counted(1), ...counted(2)]);
});

test('output that is written again after a failure has the same id, and the store has not moved', async () => {
  await Promise.all([filledTopic('twice', 1, [['a', '']]), createTopic('twice-out', 1)]);
  const sink = kafkaSink({ kafka, topic: 'twice-out' });
  onTestFinished(() => sink.close());
  const write = (outputs) => sink.write(outputs).then(() => Promise.reject(new Error('cut off')));
  await expect(readToEnd('twice', { sink: { write } })).rejects.toThrow('cut off');
  await readToEnd('twice', { sink });
  const written = (await readTopic('twice-out', 1)).map(({ key, value, headers }) =>
    [key, value, headers[0]['ebbstore-id']].map(String),
  );
  expect(written).toEqual(Array(2).fill(['a', '"a=1"', 'twice-0/record:in:0#0']));
  await expect(sink.write([{ id: 'big', value: 'x'.repeat(2 ** 21) }])).rejects.toThrow(
    /output big .* too large/,
  );
});
