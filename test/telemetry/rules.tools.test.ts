import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { Fixture } from '../server/fixture.js';
import { testDirectory } from '../support/storage.js';
import { boundAt, request, WITH_HTTP } from './http.js';
import { exercise } from './workload.js';

const [ALERTS, DASHBOARD, CASES] = [
  '../../deploy/monitoring/alerts.yaml',
  '../../deploy/monitoring/dashboard.json',
  'alerts.test.yaml',
].map((path) => fileURLToPath(new URL(path, import.meta.url)));

const read = (path: string) => parse(readFileSync(path, 'utf8'));
const promtool = (args: string[], input = '') => execFileSync('promtool', args, { input, encoding: 'utf8' });

test('each alert rule is valid, fires when it should, and not before', () => {
  expect(promtool(['check', 'rules', ALERTS])).toContain('SUCCESS');
  expect(promtool(['test', 'rules', CASES])).toContain('SUCCESS');
  expect(read(CASES).tests.map(({ alert_rule_test: [{ alertname }] }) => alertname)).toEqual(
    read(ALERTS).groups[0].rules.map(({ alert }) => alert),
  );
});

test("the dashboard's queries are valid", () => {
  const rules = read(DASHBOARD)
    .panels.flatMap(({ targets }) => targets)
    .map(({ expr }, n) => ({ record: `query${n}`, expr: expr.replaceAll('$__rate_interval', '1m') }));
  const file = join(testDirectory(), 'rules.json');
  writeFileSync(file, JSON.stringify({ groups: [{ name: 'dashboard', rules }] }));
  expect(promtool(['check', 'rules', file])).toContain(`SUCCESS: ${rules.length} rules`);
});

test("a scrape passes Prometheus's own checks", async () => {
  const { client, server } = await Fixture.forTest({
    args: [...WITH_HTTP, '--checkpoints', `file:${testDirectory()}`],
  });
  await exercise(client, 'a');
  await client.call('TakeCheckpoint', { store: 'a' });
  const { body } = await request(boundAt(server), '/metrics');
  expect(body).toContain('ebbstore_checkpoint_age_seconds');
  expect(promtool(['check', 'metrics'], body)).toBe('');
});
