import { arraySource } from '@ebbstore/client';
import { expect, test } from 'vitest';
import { useServer } from '../../clients/typescript/test/fixture.js';
import { features } from '../../examples/features/job.js';
import { heartbeats } from '../../examples/heartbeats/job.js';
import { loginFraud } from '../../examples/login-fraud/job.js';
import { orderJoin } from '../../examples/order-join/job.js';
import { overheating } from '../../examples/overheating/job.js';
import { quakeWeeks } from '../../examples/quake-weeks/job.js';
import { swarms } from '../../examples/swarms/job.js';
import { findTopSections } from '../../examples/top-sections/job.js';
import { visits } from '../../examples/visits/job.js';
import { seededRandom } from '../support/seeded-random.js';
import {
  asRow,
  drained,
  inTimeOrder,
  MINUTE,
  requests,
  START_MS,
  shuffled,
  sorted,
  visitsInBatch,
  weeksInBatch,
} from './streams.js';

const it = useServer();
const ROWS = 150;

/** The job gives the expected values, with the same distinct ids, at every batch size. */
async function check(job, inputs, expected) {
  expect(expected.length).toBeGreaterThan(20);
  const runs = await Promise.all(
    [1, 7, 1000].map((size) => drained(it.client, it.name(), job, inputs, size)),
  );
  const named = runs.map((outputs) => sorted(outputs.map(({ id, value }) => [id.split('/')[1], value])));
  for (const outputs of runs) {
    expect(sorted(outputs.map(({ value }) => value))).toEqual(sorted(expected));
    expect(new Set(outputs.map(({ id }) => id)).size).toBe(expected.length);
  }
  expect(named).toEqual([named[0], named[0], named[0]]);
}

/** The job gives the expected values in time order, and under shuffles that go to its bound. */
async function checkShuffled(job, rows, disorderMs, expected) {
  const [{ name }] = job.plan.inputs;
  const [first, ...others] = [1, 2, 3].map((seed) => shuffled(rows, disorderMs, seed));
  expect(first).not.toEqual(rows);
  await check(job, { [name]: first }, expected);
  for (const order of [rows, ...others]) {
    const outputs = await drained(it.client, it.name(), job, { [name]: order }, 1000);
    expect(sorted(outputs.map(({ value }) => value))).toEqual(sorted(expected));
  }
}

/** Rows in time order, a few `stepMs` apart, with a pause of about `pauseMs` now and then. */
function stream(seed, stepMs, pauseMs, fieldsOf) {
  const draw = seededRandom(seed);
  let time_ms = START_MS;
  return Array.from({ length: ROWS }, () => {
    time_ms += draw(6) === 0 ? pauseMs - draw(4) * stepMs : draw(3) * stepMs;
    return { time_ms, ...fieldsOf(draw) };
  });
}

/** Each key's rows, cut at every pause of `gapMs`. */
function runsOf(rows, key, gapMs) {
  const runs = [];
  for (const row of rows) {
    const run = runs.find((each) => each[0][key] === row[key] && row.time_ms - each.at(-1).time_ms < gapMs);
    if (run) run.push(row);
    else runs.push([row]);
  }
  return runs;
}

/** The rows up to `index` that share its key, since the last that came after `ttlMs` of silence. */
function sinceLastLapse(rows, index, key, ttlMs) {
  return runsOf(rows.slice(0, index + 1), key, ttlMs).find((run) => run.includes(rows[index]));
}

test('visits', () => {
  const rows = inTimeOrder(requests(ROWS));
  return checkShuffled(visits, rows, MINUTE, visitsInBatch(rows));
});

test('login fraud', () => {
  // On one meridian a degree is 111.195 km, so no trigonometry is needed.
  const logins = stream(2, 30_000, 60 * MINUTE, (draw) => ({
    user: `u${draw(2)}`,
    latitude: draw(12) - 3,
    longitude: 10,
  })).map((login, index) => ({ ...login, time_ms: login.time_ms + Math.floor(index / 40) * 1380 * MINUTE }));
  const alerts = logins.flatMap(({ user, time_ms, latitude }, index) => {
    const recent = logins
      .slice(0, index)
      .filter((other) => other.user === user && time_ms - other.time_ms < 60 * MINUTE);
    const distance_km = Math.round(
      111.195 * Math.max(...recent.map((other) => Math.abs(other.latitude - latitude))),
    );
    const known_since_ms = sinceLastLapse(logins, index, 'user', 1440 * MINUTE)[0].time_ms;
    return distance_km > 500 ? [{ user, time_ms, distance_km, known_since_ms }] : [];
  });
  return checkShuffled(loginFraud, logins, MINUTE, alerts);
});

function silencesOf(reports) {
  return runsOf(inTimeOrder(reports), 'device', 120 * MINUTE).map((run) => ({
    device: run[0].device,
    event: 'offline',
    report_ms: run.at(-1).time_ms,
  }));
}

test('heartbeats', () => {
  const reports = stream(3, MINUTE, 120 * MINUTE, (draw) => ({ device: `d${draw(2)}` }));
  return checkShuffled(heartbeats, reports, 5 * MINUTE, silencesOf(reports));
});

test('heartbeats flags the reports that are too far out of order', () => {
  const draw = seededRandom(3);
  const reports = Array.from({ length: ROWS }, (_, index) => ({
    time_ms: START_MS + (index * 4 - draw(14)) * MINUTE,
    device: `d${draw(20)}`,
  }));
  const late = reports.filter(({ time_ms }, index) =>
    reports.slice(0, index).some((other) => other.time_ms - time_ms > 5 * MINUTE),
  );
  expect(late.length).toBeGreaterThan(3);
  return check(heartbeats, { reports }, [
    ...late.map(({ device, time_ms }) => ({ device, event: 'disordered', report_ms: time_ms })),
    ...silencesOf(reports.filter((report) => !late.includes(report))),
  ]);
});

test('order and payment join', () => {
  const draw = seededRandom(4);
  const pairs = Array.from({ length: ROWS / 2 }, (_, index) => {
    const order = { time_ms: START_MS + index * MINUTE, order: `o${index}`, cents: 100 + index };
    return [order, { ...order, time_ms: order.time_ms + (draw(9) - 4) * 10 * MINUTE, cents: index }];
  });
  const expected = pairs.flatMap(([{ order, time_ms, cents: ordered_cents }, payment]) =>
    Math.abs(payment.time_ms - time_ms) < 30 * MINUTE
      ? [{ order, status: 'paid', ordered_cents, paid_cents: payment.cents }]
      : [
          { order, status: 'unpaid', ordered_cents },
          { order, status: 'unordered', paid_cents: payment.cents },
        ],
  );
  const [orders, payments] = [0, 1].map((side) =>
    pairs
      .map((pair) => [pair[side].time_ms + draw(2 * MINUTE), pair[side]])
      .sort(([a], [b]) => a - b)
      .map(([, row]) => row),
  );
  return check(orderJoin, { orders, payments }, expected);
});

test('features', () => {
  const rows = inTimeOrder(requests(ROWS, 5));
  const expected = rows.map(({ visitor, time_ms }, index) => {
    const active = sinceLastLapse(rows, index, 'visitor', 90 * MINUTE);
    const window = active.filter((row) => time_ms - row.time_ms < 10 * MINUTE);
    const heat = active.reduce((sum, row) => sum + 0.5 ** ((time_ms - row.time_ms) / (5 * MINUTE)), 0);
    const countOf = ({ section }) => active.filter((row) => row.section === section).length;
    return {
      visitor,
      mean_bytes: Math.round(window.reduce((sum, row) => sum + row.bytes, 0) / window.length),
      heat: Number(heat.toFixed(3)),
      favourite: active.toSorted((a, b) => countOf(b) - countOf(a))[0].section,
    };
  });
  return checkShuffled(features, rows, MINUTE, expected);
});

test('swarms', () => {
  const quakesOf = (seed) =>
    stream(seed, 20 * MINUTE, 360 * MINUTE, (draw) => ({ cell: `c${seed}`, magnitude_100: draw(600) - 50 }));
  const quakes = inTimeOrder([6, 7, 8, 9].flatMap(quakesOf));
  const expected = runsOf(quakes, 'cell', 360 * MINUTE)
    .filter((run) => run.length >= 5)
    .map((run) => ({
      cell: run[0].cell,
      first_ms: run[0].time_ms,
      last_ms: run.at(-1).time_ms,
      quakes: run.length,
      strongest_100: Math.max(...run.map((quake) => quake.magnitude_100)),
    }));
  return checkShuffled(swarms, quakes, 60 * MINUTE, expected);
});

test('quake weeks', () => {
  const quakes = stream(10, 20 * MINUTE, 1440 * MINUTE, (draw) => ({
    cell: `c${draw(5)}`,
    magnitude_100: draw(600) - 50,
  }));
  const expected = weeksInBatch(quakes.map(Object.values)).map((line) => {
    const [start_ms, count, max_magnitude_100] = line.split(',').slice(1).map(Number);
    return { cell: line.split(',')[0], start_ms, count, max_magnitude_100 };
  });
  return checkShuffled(quakeWeeks, quakes, 60 * MINUTE, expected);
});

test('overheating', () => {
  const readings = stream(11, 30_000, 5 * MINUTE, (draw) => ({
    sensor: `s${draw(12)}`,
    celsius: 79 + draw(4),
  }));
  const expected = readings.flatMap(({ sensor, time_ms, celsius }, index) => {
    const before = readings.slice(0, index).findLast((other) => other.sensor === sensor);
    const cool = readings.slice(index).find((other) => other.sensor === sensor && other.celsius <= 80);
    const isAlarm = celsius > 80 && !(before?.celsius > 80) && !(cool?.time_ms <= time_ms + 5 * MINUTE);
    return isAlarm ? [{ sensor, hot_since_ms: time_ms }] : [];
  });
  return checkShuffled(overheating, readings, MINUTE, expected);
});

test('the second stage of top sections misses no count, and a second run adds nothing', async () => {
  const hourOf = ({ time_ms }) => time_ms - (time_ms % (60 * MINUTE));
  const rows = requests(1000, 12);
  const expected = [...new Set(inTimeOrder(rows).map(hourOf))].map((start_ms) => {
    const countOf = (section) =>
      rows.filter((row) => hourOf(row) === start_ms && row.section === section).length;
    const [section] = ['s0', 's1', 's2', 's3'].sort((a, b) => countOf(b) - countOf(a));
    return { start_ms, section, requests: countOf(section) };
  });
  const found = [];
  const sink = { write: (outputs) => void found.push(...outputs.map(({ value }) => value)) };
  const store = it.name();
  for (let run = 0; run < 2; run++)
    await findTopSections(it.client, store, arraySource(rows.map(asRow), 7), sink);
  expect(expected.length).toBeGreaterThan(10);
  expect(found).toEqual(expected);
});
