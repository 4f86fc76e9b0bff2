import { reducingState, rolling as rollingState } from '@ebbstore/client';
import { forEachIndex, type Measured, secondsOf } from '../harness/load.js';
import { compare, type Settings, whole } from '../harness/report.js';
import { withEbbstore } from '../harness/subjects.js';

const WEEK_MS = 7 * 24 * 3_600_000;
const START_MS = 1_600_000_000_000;
const FEW_EVENTS = 1000;
/** A turn is short, since its own adds are events too. So there are many turns. */
const TURN_ADDS = 10_000;
const TURNS_PER_ROUND = 10;

/** Adds to one key's count of the last 7 days by the hour, after few and after many events in that week. */
export async function rolling({ keys: manyEvents, rounds }: Settings): Promise<void> {
  await withEbbstore(async (client, server) => {
    const { count } = await client.open('s', {
      count: rollingState(reducingState('sum'), { last: '7d', every: '1h', time: 'event' }),
    });
    const fill = (key: string, events: number): Promise<void> =>
      forEachIndex(events, (index) =>
        count.add(key, 1, { eventTimeMs: START_MS + Math.floor((index * WEEK_MS) / events) }),
      );
    const turn = async (key: string): Promise<Measured> => {
      const add = (): Promise<unknown> => count.add(key, 1, { eventTimeMs: START_MS + WEEK_MS });
      return { perSecond: TURN_ADDS / (await secondsOf(() => forEachIndex(TURN_ADDS, add))) };
    };
    await fill('many', manyEvents);
    let turns = 0;
    const afterFew = async (): Promise<Measured> => {
      const key = `few-${turns++}`;
      await fill(key, FEW_EVENTS);
      return turn(key);
    };
    await compare(
      'A rolling count on one key',
      [
        { name: `After ${whole(FEW_EVENTS)} events`, server, run: afterFew },
        { name: `After ${whole(manyEvents)} events`, server, run: () => turn('many') },
      ],
      TURNS_PER_ROUND * rounds,
      { isBackToBack: true },
    );
  });
}
