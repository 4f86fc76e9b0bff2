import { statSync, truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { endsOf, settingsFor } from './cluster.js';
import { EACH_KEY, Group } from './group.js';
import { LANGUAGES } from './program.js';
import { here } from './sidecars.js';
import { Broker } from './start-broker.js';

// A broker that loses power loses what it had not flushed, and comes back under a new leader epoch.
test('a log that was cut short is noticed though it has grown again, and one that was not is read on', async (context) => {
  const broker = new Broker();
  context.onTestFinished(() => broker.dispose());
  await broker.start();
  const at = settingsFor(broker.address);
  const forAll = (work) => Promise.all(LANGUAGES.map(work));
  const groupsCalled = (name: string) =>
    forAll((language) =>
      new Group(context, `${language}-${name}`, { bounded: true }, at).create(1, EACH_KEY),
    );
  const [cut, whole] = [await groupsCalled('cut'), await groupsCalled('whole')];
  const logs = cut.map(({ name }) => broker.firstSegmentOf(name));
  const flushedBytes = logs.map((log) => statSync(log).size);
  await forAll(async (language, index) => {
    await cut[index].send();
    for (const groups of [cut, whole]) await groups[index].join(language, here).succeeds();
  });

  await broker.kill();
  for (const [index, log] of logs.entries()) truncateSync(log, flushedBytes[index]);
  await broker.start();

  await forAll(async (language, index) => {
    expect(await endsOf(cut[index].name, 1, at)).toEqual([EACH_KEY.length]);
    await cut[index].send([...EACH_KEY, ...EACH_KEY]);
    expect(await cut[index].join(language, here).fails()).toMatchObject({ reason: 'POSITION_LOST' });
    expect(await cut[index].outputs()).toHaveLength(2 * EACH_KEY.length);

    await whole[index].send();
    await whole[index].join(language, here).succeeds();
    await whole[index].expectUnbrokenCounts();
  });
});
