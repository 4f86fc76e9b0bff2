// These scenarios outlast timeouts that run inside the broker or a Kafka library, on clocks that no test can move.
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, type TestContext, test } from 'vitest';
import { kafka, membersOf } from '../cluster.js';
import { EACH_KEY, Group } from '../group.js';
import { LANGUAGES } from '../program.js';
import { here, ownSidecar } from '../sidecars.js';

/** A way to the broker that hangs up on everyone until it is opened. */
async function closedDoor({ onTestFinished }: TestContext) {
  const door = { address: '', isOpen: false };
  const server = createServer((socket) => {
    if (!door.isOpen) return socket.destroy();
    const broker = connect(Number(kafka['bootstrap.servers'].split(':')[1]), '127.0.0.1');
    broker.on('error', () => socket.destroy());
    socket.on('error', () => broker.destroy());
    socket.pipe(broker).pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  door.address = `127.0.0.1:${server.address().port}`;
  return door;
}

describe.for(LANGUAGES)('%s', { concurrent: true }, (language) => {
  test('a hanging sidecar costs no membership, and a stop still fits the grace period', async (context) => {
    const group = await new Group(context, `${language}-slow`).create(1, EACH_KEY);
    const sidecar = await ownSidecar(context);
    sidecar.signal('SIGSTOP');
    const member = group.join(language, sidecar, { maxPollMs: 15_000, sessionTimeoutMs: 15_000 });
    const [{ memberId }] = await group.until(async () => {
      const members = await membersOf(group.name);
      expect(members[0].assignment.topicPartitions).toHaveLength(1);
      return members;
    });
    await sleep(18_000);
    sidecar.signal('SIGCONT');
    await group.caughtUp();
    expect(member.moves).toEqual(['claimed 0']);
    expect(await membersOf(group.name)).toMatchObject([{ memberId }]);

    sidecar.signal('SIGSTOP');
    member.askToStop();
    // The default of `releaseTimeout` is 45 s, and the grace period is 120 s.
    await member.ends(110_000);
    expect(member.moves).toEqual(['claimed 0', 'lost 0']);
  });

  test('a static member of the consumer protocol warns of its double, and waits for its session to end', async (context) => {
    const group = new Group(context, `${language}-unreleased`, {
      groupProtocol: 'consumer',
      instanceId: 'pod',
    });
    await group.create(1, EACH_KEY);
    const first = group.join(language, here);
    await group.caughtUp();
    const second = group.join(language, here);
    await group.until(() => expect(JSON.stringify(second.all('warning'))).toMatch(/instance/i));
    expect(second.moves).toEqual([]);
    await first.kill();
    await group.send();
    await group.caughtUp();
    await second.stop();
    await group.expectUnbrokenCounts();
  });

  test('with no broker at the first output, the sink waits for as long as its delivery timeout says', async (context) => {
    const door = await closedDoor(context);
    const group = new Group(context, `${language}-no-broker`, { sinkBrokers: door.address, bounded: true });
    await group.create(1, EACH_KEY);
    // The default of 5 minutes would outlast the test's patience.
    const hasty = group.join(language, here, { deliveryTimeoutMs: 2000 });
    expect(await hasty.fails()).toMatchObject({ reason: 'KAFKA_FAILED' });

    const patient = group.join(language, here, { deliveryTimeoutMs: 240_000 });
    await group.balanced(patient);
    await sleep(35_000);
    door.isOpen = true;
    await patient.succeeds();
    await group.expectUnbrokenCounts();
  });
});
