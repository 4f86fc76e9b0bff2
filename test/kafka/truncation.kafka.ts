import { statSync, truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { endsOf, eventually, produceAborted, settingsFor } from './cluster.js';
import { EACH_KEY, Group } from './group.js';
import { LANGUAGES } from './program.js';
import { here } from './sidecars.js';
import { Broker } from './start-broker.js';

const GAP = [...EACH_KEY, ...EACH_KEY, ...EACH_KEY];

// A broker that loses power loses what it had not flushed, and comes back under a new leader epoch.
test('a log that was cut short is noticed though it has grown again, and one that was not is read on', async (context) => {
  const broker = new Broker();
  context.onTestFinished(() => broker.dispose());
  await broker.start();
  const at = settingsFor(broker.address);
  // With a gap, the log has no readable record just before the position.
  const cases = LANGUAGES.flatMap((language) => [false, true].map((hasGap) => ({ language, hasGap })));
  const forAll = (work) => Promise.all(cases.map(work));
  const groupsCalled = (name: string) =>
    forAll(({ language }, index) =>
      new Group(context, `${language}-${name}-${index}`, { bounded: true }, at).create(1, EACH_KEY),
    );
  const addGap = async ({ name }: Group) => {
    const [end] = await endsOf(name, 1, at);
    await produceAborted(name, GAP, at);
    await eventually(async () => expect(await endsOf(name, 1, at)).toEqual([end + GAP.length + 1]));
  };
  const [cut, whole] = [await groupsCalled('cut'), await groupsCalled('whole')];
  const logs = cut.map(({ name }) => broker.firstSegmentOf(name));
  const flushedBytes = logs.map((log) => statSync(log).size);
  await forAll(async ({ language, hasGap }, index) => {
    await cut[index].send();
    for (const groups of [cut, whole]) {
      if (hasGap) await addGap(groups[index]);
      await groups[index].join(language, here).succeeds();
    }
  });

  await broker.kill();
  for (const [index, log] of logs.entries()) truncateSync(log, flushedBytes[index]);
  await broker.start();

  await forAll(async ({ language, hasGap }, index) => {
    expect(await endsOf(cut[index].name, 1, at)).toEqual([EACH_KEY.length]);
    await cut[index].send([...EACH_KEY, ...EACH_KEY]);
    if (hasGap) await addGap(cut[index]).then(() => cut[index].send());
    expect(await cut[index].join(language, here).fails()).toMatchObject({ reason: 'POSITION_LOST' });
    expect(await cut[index].outputs()).toHaveLength(2 * EACH_KEY.length);

    await whole[index].send();
    await whole[index].join(language, here).succeeds();
    await whole[index].expectUnbrokenCounts();
  });
});
