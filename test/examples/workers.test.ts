import { expect, test } from 'vitest';
import { useServer } from '../../clients/typescript/test/fixture.js';
import { features } from '../../examples/features/job.js';
import { heartbeats } from '../../examples/heartbeats/job.js';
import { loginFraud } from '../../examples/login-fraud/job.js';
import { orderJoin } from '../../examples/order-join/job.js';
import { visits } from '../../examples/visits/job.js';
import { seededRandom } from '../support/seeded-random.js';
import { drained, MINUTE, requests, START_MS, sorted, visitsInBatch } from './streams.js';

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

/** The rows up to `index` that share its key, since the last that came after `ttlMs` of silence. */
function sinceLastLapse(rows, index, key, ttlMs) {
  let kept = [];
  for (const row of rows.slice(0, index + 1).filter((each) => each[key] === rows[index][key])) {
    kept = kept.some(({ time_ms }) => time_ms + ttlMs > row.time_ms) ? [...kept, row] : [row];
  }
  return kept;
}

test('visits', () => {
  const rows = requests(ROWS);
  return check(visits, { requests: rows }, visitsInBatch(rows));
});

test('login fraud', () => {
  const draw = seededRandom(2);
  let nowMs = START_MS;
  // On one meridian a degree is 111.195 km, so no trigonometry is needed.
  const logins = Array.from({ length: ROWS }, () => {
    nowMs += draw(25) === 0 ? 1300 * MINUTE : draw(3) * 10 * MINUTE;
    return { time_ms: nowMs - draw(2) * MINUTE, user: `u${draw(4)}`, latitude: draw(12) - 3, longitude: 10 };
  });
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
  return check(loginFraud, { logins }, alerts);
});

test('heartbeats', () => {
  const draw = seededRandom(3);
  const reports = Array.from({ length: ROWS }, (_, index) => ({
    time_ms: START_MS + (index * 4 - draw(14)) * MINUTE,
    device: `d${draw(20)}`,
  }));
  const latest = new Map();
  const expected = [];
  for (const [index, { time_ms, device }] of reports.entries()) {
    const last = latest.get(device) ?? time_ms;
    if (reports.slice(0, index).some((other) => other.time_ms - time_ms > 5 * MINUTE)) {
      expected.push({ device, event: 'disordered', report_ms: time_ms });
      continue;
    }
    if (time_ms - last >= 120 * MINUTE) expected.push({ device, event: 'offline', report_ms: last });
    latest.set(device, Math.max(last, time_ms));
  }
  for (const [device, report_ms] of latest) expected.push({ device, event: 'offline', report_ms });
  expect(expected.filter(({ event }) => event === 'disordered').length).toBeGreaterThan(3);
  return check(heartbeats, { reports }, expected);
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
  const rows = requests(ROWS, 5);
  const expected = rows.map(({ visitor, time_ms }, index) => {
    const active = sinceLastLapse(rows, index, 'visitor', 90 * MINUTE);
    const window = active.filter((row) => time_ms - row.time_ms < 10 * MINUTE);
    const newestMs = Math.max(...active.map((row) => row.time_ms));
    const heat = active.reduce((sum, row) => sum + 0.5 ** ((newestMs - row.time_ms) / (5 * MINUTE)), 0);
    const countOf = ({ section }) => active.filter((row) => row.section === section).length;
    return {
      visitor,
      mean_bytes: Math.round(window.reduce((sum, row) => sum + row.bytes, 0) / window.length),
      heat: Number(heat.toFixed(3)),
      favourite: active.toSorted((a, b) => countOf(b) - countOf(a))[0].section,
    };
  });
  return check(features, { requests: rows }, expected);
});
