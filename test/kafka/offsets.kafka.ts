import { expect, onTestFinished, test } from 'vitest';
import { Consumer } from '../../clients/typescript-kafka/dist/consumer.js';
import { Offsets } from '../../clients/typescript-kafka/dist/offsets.js';
import { Topics } from '../../clients/typescript-kafka/dist/topics.js';
import { committedTotal, createTopic, eventually, kafka, library, membersOf } from './cluster.js';

const { ERR_UNKNOWN_MEMBER_ID, ERR__TIMED_OUT } = library.CODES.ERRORS;

/** A consumer whose group and topic are both called `name`. It joins the group only if it subscribes. */
async function consumerOf(name: string) {
  const consumer = new Consumer({ ...kafka, 'group.id': name, 'heartbeat.interval.ms': 200 }, () => {});
  await consumer.connect(name);
  const topics = new Topics(name, [{ input: 'in', topic: name, isBroadcast: false }]);
  const self = { consumer, offsets: new Offsets(() => consumer, topics), isPolling: true };
  const timer = setInterval(() => self.isPolling && consumer.poll(1, name).catch(() => {}), 25);
  onTestFinished(() => {
    clearInterval(timer);
    return consumer.close();
  });
  return self;
}

async function memberOf(name: string) {
  const member = await consumerOf(name);
  member.consumer.native.subscribe([name]);
  await eventually(() => expect(member.consumer.native.assignments()).toHaveLength(1));
  return member;
}

test('only a member of the group can prove that it is one', async () => {
  await createTopic('proof', 1);
  const [member, outsider] = [await memberOf('proof'), await consumerOf('proof')];
  await member.offsets.proveMembership(0);
  await expect(outsider.offsets.proveMembership(0)).rejects.toMatchObject({ code: ERR_UNKNOWN_MEMBER_ID });
});

test('offsets that the broker refused are sent again', async () => {
  await createTopic('refused', 1);
  const [member, outsider] = [await memberOf('refused'), await consumerOf('refused')];
  outsider.offsets.note(0, new Map([['in', 7]]));
  await expect(outsider.offsets.send()).rejects.toMatchObject({ code: ERR_UNKNOWN_MEMBER_ID });
  // A group with no members takes offsets from anyone.
  member.consumer.native.unsubscribe();
  await eventually(async () => expect(await membersOf('refused')).toEqual([]));
  await outsider.offsets.send();
  expect(await committedTotal('refused', 'refused')).toBe(7);
});

test("an answer that comes too late is not taken for the next commit's", async () => {
  await createTopic('late', 1);
  const outsider = await consumerOf('late');
  const commit = (offset: number) => outsider.consumer.commit([{ topic: 'late', partition: 0, offset }]);
  await eventually(() => commit(1));
  outsider.isPolling = false;
  await expect(commit(2)).rejects.toMatchObject({ code: ERR__TIMED_OUT });
  expect(await committedTotal('late', 'late')).toBe(2);

  await memberOf('late');
  const next = commit(3);
  outsider.isPolling = true;
  await expect(next).rejects.toMatchObject({ code: ERR_UNKNOWN_MEMBER_ID });
});
