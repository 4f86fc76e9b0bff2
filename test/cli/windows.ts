// A store with the states of windows.yaml, stopped while some windows are open and others wait to be acknowledged.
import { join } from 'node:path';
import { bytes } from '../support/contents.js';

export const CONFIG = join(import.meta.dirname, 'windows.yaml');

const at = (state: string, eventTimeMs: number | undefined, action: object) => ({
  ...{ state, key: bytes('u1'), eventTimeMs },
  ...action,
});
const add = (int64Value: number, mapKey?: string) => ({
  add: { int64Value, mapKey: mapKey && bytes(mapKey) },
});
const click = (timeMs: number, page: string, doubleValue: number) => [
  at('perMinute', timeMs, add(1)),
  at('peak', timeMs, { add: { doubleValue } }),
  at('visit', timeMs, { add: { doubleValue } }),
  at('pages', timeMs, { append: { values: [bytes(page)] } }),
];
const inCart = (item: string) => at('cart', undefined, { put: { mapKey: bytes(item), value: bytes('1') } });

export async function fillMidWindow(client, store: string): Promise<void> {
  const clicks = [...click(9000, '/b', 1.5), ...click(1000, '/a', 2.5), ...click(70_250, '/c', 1.5)];
  const counts = [add(9, '/a'), add(3, '/a'), add(2, '/b')].map((action) => at('byPage', undefined, action));
  await client.execute(store, ...clicks, ...counts, at('lastHour', undefined, add(3)), inCart('tea'));
  await client.execute(store, { advanceWatermark: { timeMs: 65_000 } }, { setClock: { timeMs: 600_000 } });
  await client.call('Sweep', { store });
  const later = [at('lastHour', undefined, add(4)), at('ticks', undefined, add(4)), inCart('jam')];
  await client.execute(store, at('perMinute', 5000, add(1)), ...later);
}

/** Polls and acknowledges all closed windows, and gives each as a line. */
export async function takeWindows(client, store: string): Promise<string[]> {
  const lines = [];
  for (let more = true; more; ) {
    const [{ events }] = await client.execute(store, { pollEvents: {} });
    for (const { key, window } of events.events) {
      const { state, bounds, entries, late } = window;
      const contents = entries.map(
        (it) => it.value ?? it.int64Value ?? it.doubleValue ?? `${it.stats.count}:${it.stats.sum}`,
      );
      lines.push(
        `${state} ${key} ${bounds.startMs ?? 0} ${bounds.endMs ?? 0} ${contents}${late ? ' late' : ''}`,
      );
    }
    await client.execute(store, { ackEvents: { tokens: events.events.map(({ token }) => token) } });
    more = events.more || events.events.length > 0;
  }
  return lines;
}

/** Closes all of `fillMidWindow`'s windows. */
export async function eventsAtTheEnd(client, store: string): Promise<string[]> {
  await client.execute(store, { advanceWatermark: { timeMs: 1_000_000 } }, { setClock: { timeMs: 601_000 } });
  return (await takeWindows(client, store)).sort();
}

export const ALL_EVENTS = [
  'pages u1 1000 29000 /a,/b',
  'pages u1 70250 90250 /c',
  'peak u1 -105000 75000 2.5',
  'peak u1 -165000 15000 2.5',
  'peak u1 -45000 135000 2.5',
  'peak u1 15000 195000 1.5',
  'perMinute u1 0 60000 2',
  'perMinute u1 0 60000 3 late',
  'perMinute u1 60000 120000 1',
  'ticks u1 600000 600500 4',
  'visit u1 1000 29000 2:4',
  'visit u1 70250 90250 1:1.5',
];
