import { expect, test } from 'vitest';
import { commandsFor } from '../cli/support.js';
import { Fixture } from '../server/fixture.js';
import { BUCKET, isInstalled, s3Environment, startS3 } from '../support/s3.js';
import { refusal, startS3Proxy } from '../support/s3-proxy.js';
import { boundAt, WITH_HTTP } from '../telemetry/http.js';
import { puts } from '../telemetry/workload.js';
import { useBrowser } from './browser.js';

const open = useBrowser();

test('a server process is followed from empty, through a failing S3 repository, to its stop', async ({
  onTestFinished,
}) => {
  // MinIO is the quickest to start.
  const s3 = await startS3(isInstalled('minio') ? 'minio' : undefined);
  onTestFinished(() => s3.stop());
  let isFailing = false;
  const proxy = await startS3Proxy(s3.endpoint, ({ method }, forward) =>
    isFailing && method !== 'GET' ? refusal(403, 'AccessDenied') : forward(),
  );
  const { server, client } = await Fixture.forTest({
    args: [...WITH_HTTP, '--checkpoints', `s3://${BUCKET}/page?endpoint=${proxy.endpoint}`],
    env: s3Environment(proxy.endpoint),
  });
  const { page, texts, poll, select, picture } = await open({ address: boundAt(server) });
  await texts('#findings code').toEqual([server.address]);
  await picture('empty');
  const [, ...suggested] = (await page.locator('#findings pre').textContent()).split(' ');
  expect(await commandsFor({ address: '' }).run(...suggested)).toMatchObject({
    code: 0,
    stdout: 'No stores.\n',
  });

  for (const store of ['kept', 'orders']) {
    await client.call('Open', { store, states: [{ name: 'v', value: {} }] });
    await client.call('TakeCheckpoint', { store });
  }
  await texts('#findings').toEqual(['Nothing needs attention.']);
  await select('#findings p');
  isFailing = true;
  await client.execute('orders', ...puts('v', 3));
  await expect(client.call('TakeCheckpoint', { store: 'orders' })).rejects.toThrow();
  await texts('#findings h2').toEqual(['Checkpoints fail']);
  await texts('#stores td:last-child').toEqual([
    expect.stringMatching(/up to date$/),
    expect.stringMatching(/failing$/),
  ]);
  await picture('s3-fails');
  const { findings } = await commandsFor(server).json('describe', 'orders');
  expect(findings).toMatchObject([{ kind: 'CHECKPOINTS_FAIL' }]);

  isFailing = false;
  await page.setViewportSize({ width: 1240, height: 360 });
  await page.locator('#stores tbody').last().scrollIntoViewIfNeeded();
  client.close();
  await server.stop();
  await poll();
  await texts('#offline:visible strong').toEqual([
    expect.stringMatching(/Unreachable.* since .*\d\d:\d\d:\d\d/),
  ]);
  expect(await page.evaluate(() => scrollY)).toBeGreaterThan(200);
  expect((await page.locator('#offline').boundingBox()).y).toBe(0);
  expect(await page.locator('main').textContent()).not.toMatch(/up to date|Nothing needs/);
  expect(await page.title()).toBe('(unreachable) ebbstore');
  await picture('unreachable', false);
});
