// The snippets of monitoring.md, and the advice of troubleshooting.md that no other test follows.
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FINDING_KINDS } from '../../src/host/findings/finding.js';
import { commandLine } from '../cli/support.js';
import { Fixture } from '../server/fixture.js';
import { testDirectory } from '../support/storage.js';
import { boundAt, request } from './http.js';
import { Receiver } from './receiver.js';
import { puts } from './workload.js';

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const MONITORING = read('docs/operations/monitoring.md');

test('the two ways to start the server work, on ports of our own', async () => {
  const [, flag] = /^ebbstore serve (\S+) 127.0.0.1:7412$/m.exec(MONITORING);
  const [, variable] = /^(\w+)=http:\S+ ebbstore serve$/m.exec(MONITORING);
  const receiver = await Receiver.start('http/protobuf');
  const { server, client } = await Fixture.forTest({
    args: [flag, '127.0.0.1:0'],
    env: { [variable]: receiver.endpoint },
  });
  for (const [, path] of MONITORING.matchAll(/^\| `(\/\w*)` /gm))
    expect((await request(boundAt(server), path)).status, path).toBe(200);
  client.close();
  await server.stop();
  expect(receiver.points.map(({ name }) => name)).toContain('ebbstore.disk.free');
});

test('Prometheus accepts the scrape configuration', () => {
  const file = join(testDirectory(), 'prometheus.yaml');
  writeFileSync(file, /```yaml\n(.*?)```/s.exec(MONITORING)[1]);
  expect(String(execFileSync('promtool', ['check', 'config', '--syntax-only', file]))).toContain('SUCCESS');
});

test('each kind of finding is listed, with an alert rule that exists', () => {
  const alerts = read('deploy/monitoring/alerts.yaml');
  for (const [kind, { title }] of Object.entries(FINDING_KINDS)) {
    const [, alert] = new RegExp(`^\\| ${title} +\\| \`${kind}\` .* \`(\\w+)\` +\\|$`, 'm').exec(MONITORING);
    expect(alerts).toContain(`- alert: ${alert}\n`);
  }
});

test('background cleanup can be turned on, and unwanted expiry events go only with their state', async () => {
  const ttl = { ttlMs: 1000 };
  const lazy = { value: {}, ttl: { ...ttl, cleanup: { disableBackground: true } } };
  const { server, client, clock, run, json } = await commandLine([
    { name: 'lazy', ...lazy },
    { name: 'told', value: {}, ttl, notifyOnExpiry: true },
  ]);
  await client.execute('s', ...puts('lazy', 2), ...puts('told', 3));
  const update = (name: string) =>
    client.call('Open', { store: 's', states: [{ name, value: {}, ttl }], update: true });
  await update('lazy');
  await expect(update('told')).rejects.toThrow('That cannot change');
  clock.advance(2000);
  await server.host.cleanup.tick();
  expect(await json('describe', 's')).toMatchObject({ queuedExpiries: 3, states: [{ entries: 0 }, {}] });
  await run('drop', 's', 'told', '--yes');
  expect(await json('describe', 's')).toMatchObject({ queuedExpiries: 0 });
});
