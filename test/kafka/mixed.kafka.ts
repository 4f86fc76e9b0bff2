import { describe, expect, test } from 'vitest';
import { EACH_KEY, Group } from './group.js';
import { LANGUAGES } from './program.js';
import { here, there } from './sidecars.js';

const cases = [
  ...LANGUAGES.map((language) => [language, language, {}]),
  ['broker', LANGUAGES[0], { groupProtocol: 'consumer' }],
];

describe('one group of all languages', () => {
  // The first member of a classic group leads it: its library reads what all the others say, and deals out the partitions.
  test.for(cases)(
    'is even and sticky, and exact, when %s leads',
    async ([leader, first, settings], context) => {
      const at = LANGUAGES.indexOf(first);
      const [, ...others] = [...LANGUAGES.slice(at), ...LANGUAGES.slice(0, at)];
      if (others.length === 0) others.push(first);
      const group = new Group(context, `led-by-${leader}`, { exactlyOnce: true, ...settings });
      await group.create(2 * (others.length + 1), EACH_KEY);
      const members = [group.join(first, here)];
      await group.published();
      await group.balanced(...members);
      await group.underTraffic(async () => {
        members.push(...others.map((language, index) => group.join(language, index % 2 ? here : there)));
        await group.balanced(...members);
        await group.published();

        const leaver = members.pop();
        const releases = () => members.map((member) => member.all('released').length);
        const before = releases();
        await leaver.stop();
        await group.balanced(...members);
        await group.published();
        expect(releases()).toEqual(before);
      });
      await group.published();
      await Promise.all(members.map((member) => member.stop()));
      await group.expectUnbrokenCounts();
    },
  );
});

test("a bounded run ends in every language, once all have read each other's marks", async (context) => {
  const group = new Group(context, 'mixed-bounded', { exactlyOnce: true, bounded: true });
  await group.create(8, EACH_KEY);
  await Promise.all(
    LANGUAGES.map((language, index) => group.join(language, index % 2 ? here : there).succeeds()),
  );
  await group.expectUnbrokenCounts();
});
