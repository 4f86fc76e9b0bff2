// Set SCREENSHOTS to a directory to keep pictures of the page. `docs/images/status-page.png` is `light.png`.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Tokens } from '../../src/server/admission/tokens.js';
import { bytes } from '../server/fixture.js';
import { runJob } from '../telemetry/workload.js';
import { Scene } from './scene.js';

const TOKEN = 'a-token-for-the-page';
const MARKUP = '<img src=x onerror="document.title=1">';

let browser: Browser;
beforeAll(async () => {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
  browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
});
afterAll(() => browser?.close());

/** `problems` collects errors, breaches of the policy, and requests to anywhere else. */
async function open({ address }: Scene, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1240, height: 800 }, ...options });
  onTestFinished(() => page.close());
  const problems = [];
  page.on('pageerror', (error) => problems.push(error.message));
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
  page.on('request', (sent) => new URL(sent.url()).host !== address && problems.push(sent.url()));
  await page.goto(`http://${address}/`);
  await page.locator('#findings > *').first().waitFor();
  const texts = (selector: string) =>
    expect.poll(() => page.locator(selector).allTextContents(), { timeout: 30_000 });
  const picture = (name: string) =>
    process.env.SCREENSHOTS &&
    page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true });
  return { page, problems, texts, picture };
}

test('the page points out each trouble, follows the server, and says when it cannot', async () => {
  const scene = await Scene.start();
  await scene.work(5000);
  const { page, problems, texts, picture } = await open(scene);
  await texts('#findings').toEqual(['Nothing needs attention.']);
  await picture('new');
  await scene.server.client.call('TakeCheckpoint', { store: 'logins' });
  await scene.work(235_000);
  await texts('.finding h2').toEqual([
    'Growing with no TTL',
    'The watermark has stalled',
    'A timer holds the event clock',
    'Cleanup is behind',
  ]);
  await texts('#states tbody tr:first-child td:nth-child(-n+4)').toEqual([
    'logins/devices',
    'map',
    'none',
    '1,152',
  ]);
  await texts('#stores tbody tr:first-child td:last-child').toEqual([
    expect.stringMatching(/ago · [\d.]+ (Ki)?B/),
  ]);
  await picture('light');

  const ground = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await ground();
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await ground()).not.toBe(light);
  await page.locator('.finding a', { hasText: 'logins/devices' }).click();
  await texts('#chart-title').toEqual(['logins/devices']);
  await texts('#chart .u-value').toEqual(['now', '1,152', '0']);
  await picture('dark');
  await page.getByRole('searchbox').fill('visits');
  await texts('#states tbody a').toEqual(['visits/pages']);
  await page.setViewportSize({ width: 400, height: 800 });
  await expect
    .poll(() => page.evaluate(() => document.documentElement.scrollWidth), { timeout: 30_000 })
    .toBe(400);
  await picture('narrow');
  expect(problems).toEqual([]);

  scene.listener.close();
  await texts('#offline').toEqual([expect.stringContaining('out of date')]);
});

test('keys and names stay text, behind a password, among a thousand states', async () => {
  const scene = await Scene.start({
    timerKey: MARKUP,
    security: { tokens: { value: new Tokens(bytes(TOKEN)) } },
  });
  const { client } = scene.server;
  const states = Array.from({ length: 1000 }, (_, n) => ({ name: `s${n}`, list: {}, codec: MARKUP }));
  const store = 'w'.repeat(200);
  await client.call('Open', { store, states });
  const keys = [
    MARKUP,
    '</script><script>alert(1)</script>',
    'a\u202eb\x1b[2J',
    Buffer.from([0xff, 0]),
    '',
    'k'.repeat(1600),
  ];
  await client.execute(
    store,
    ...keys.map((key, n) => ({
      state: 's999',
      key: bytes(key),
      append: { values: Array(9 - n).fill(bytes('v')) },
    })),
  );
  await scene.work(10_000);
  await scene.wait(60_000);

  const { page, problems, texts, picture } = await open(scene, {
    httpCredentials: { username: '', password: TOKEN },
  });
  await texts('.finding li').toContainEqual(expect.stringContaining(`by a timer of the key ${MARKUP}`));
  await texts('#states p').toEqual(['And 977 more. The filter finds them.']);
  await page.getByRole('searchbox').fill('/s999');
  await texts('#states tbody a').toEqual([`${store}/s999`]);
  await page.locator('#states tbody a').click();
  await texts('#detail > :last-child dt').toEqual([
    keys[0],
    keys[1],
    'a\\u202eb\\u001b[2J',
    '0xff00',
    '(the empty key)',
    keys[5],
  ]);
  await texts('.facts').toEqual([expect.stringContaining(`codec: ${MARKUP}`)]);
  await picture('odd-keys');
  expect(await page.locator('main img, main script').count()).toBe(0);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(1240);
  expect(problems).toEqual([]);
  const addMarkup = () => document.body.insertAdjacentHTML('beforeend', '<b>');
  await expect(page.evaluate(addMarkup)).rejects.toThrow('TrustedHTML');
});

test("the page shows a job's records, rejections, lag and handler time", async () => {
  const scene = await Scene.start();
  await runJob(scene.server.address, 'job');
  await scene.wait(5000);
  const { problems, texts } = await open(scene);
  await texts('#jobs tbody td').toEqual([
    'job',
    '"clicks" (stopped)',
    '2',
    '3 late, 1 unreadable',
    expect.stringMatching(/^\d+[yd]/),
    expect.stringMatching(/^[\d.]+ ms$/),
  ]);
  expect(problems).toEqual([]);
});
