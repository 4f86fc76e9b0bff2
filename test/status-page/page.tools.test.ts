import { expect, test } from 'vitest';
import { Tokens } from '../../src/server/admission/tokens.js';
import { commandsFor } from '../cli/support.js';
import { bytes } from '../server/fixture.js';
import { puts, runJob } from '../telemetry/workload.js';
import { useBrowser } from './browser.js';
import { Scene } from './scene.js';

const TOKEN = 'a-token-for-the-page';
const MARKUP = '<img src=x onerror="document.title=1">';

const open = useBrowser();

test('the page points out each trouble, follows the server, and says when it cannot', async () => {
  const scene = await Scene.start();
  await scene.work(5000);
  const { page, problems, texts, poll, picture } = await open(scene);
  await texts('#findings').toEqual(['Nothing needs attention.']);
  await picture('new');
  await scene.server.client.call('TakeCheckpoint', { store: 'logins' });
  await scene.work(235_000);
  await poll();
  await texts('.finding h2').toEqual([
    'Growing with no TTL',
    'The watermark has stalled',
    'A timer holds the event clock',
    'Cleanup is behind',
  ]);
  await texts('#states tbody:nth-of-type(2) td:nth-child(-n+4)').toEqual([
    'logins/devices',
    'map',
    'none',
    '1,152',
  ]);
  await texts('#stores tbody:first-of-type td:last-child').toEqual([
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
  expect(problems).toEqual([]);

  scene.listener.close();
  await poll();
  await texts('#offline:visible').toEqual([expect.stringContaining('Unreachable')]);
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
  await texts('.finding li').toContainEqual(expect.stringContaining(`by a timer. Its key is ${MARKUP}`));
  await texts('#states nav').toEqual(['PreviousPage 1 of 11Next']);
  await page.getByRole('link', { name: 'Next' }).click();
  await texts('#states tbody:first-of-type a').toEqual([`${store}/s93`]);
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

test('slow troubles each get a card', async () => {
  const scene = await Scene.start();
  await scene.addSlowTroubles(2000);
  const { texts, picture } = await open(scene);
  await texts('.finding :is(h2, a)').toEqual([
    ...['Growing with no TTL', 'batches/v', 'Values grow with no TTL', 'blob/v'],
    ...['There is no watermark', 'unmarked', 'Timers are overdue', 'reminders'],
  ]);
  await picture('slow-troubles');
});

test('selected text stays selected while it is current, and never holds the page back', async () => {
  const scene = await Scene.start();
  await scene.work(5000);
  const { page, texts, poll, select } = await open(scene);
  await page.getByRole('link', { name: 'logins/devices' }).click();
  await texts('#detail > :nth-child(2) dt').toContain('user-1');
  await select('.keys dt');
  await scene.work(5000);
  await poll();
  await texts('#chart .u-value').toContain('48');
  expect(await page.evaluate(() => String(getSelection()))).toBe('user-2');
  await page.getByRole('link', { name: 'visits/pages' }).click();
  await texts('#chart-title').toEqual(['visits/pages']);
  expect(await page.locator('#detail').textContent()).not.toContain('user-');
});

test("a job's partitions make one row, and all of them can be reached, sorted and kept in place", async () => {
  const scene = await Scene.start();
  await scene.addPartitions();
  const { page, problems, texts, poll, picture } = await open(scene);
  const skew = '60 partitions · largest: orders-7 (36× the mean) · empty: orders-13';
  await texts('.skew').toEqual([skew, skew]);
  await texts('#states .job td:is(:first-child:not([colspan]), [data-label=Entries])').toEqual([
    'orders-*/totals',
    '3,380',
  ]);
  await picture('partitions');
  const names = '#states .partition a';
  await page.getByRole('link', { name: 'orders-*/totals' }).click();
  await texts(names).toEqual(Array.from({ length: 60 }, (_, n) => `orders-${n}/totals`));

  const sortByEntries = () => page.locator('#states').getByRole('link', { name: 'Entries' }).click();
  await sortByEntries();
  await texts('#states [aria-sort=descending]').toEqual(['Entries']);
  const order = await page.locator(names).allTextContents();
  expect([order[0], order[59]]).toEqual(['orders-7/totals', 'orders-13/totals']);
  await picture('partitions-listed');
  await scene.server.client.execute('orders-13', ...puts('totals', 500));
  await scene.sampler.step();
  await poll();
  await texts('#states .partition [data-label=Entries]').toContain('500');
  await texts(names).toEqual(order);
  await sortByEntries();
  await texts(names).toSatisfy((sorted) => sorted[58] === 'orders-13/totals');
  expect(problems).toEqual([]);
});

test('the filter and the sorting survive a reload and Back, and a phone shows every column and whole keys', async () => {
  const scene = await Scene.start();
  await scene.work(90_000);
  const keys = ['a', 'b'].map((end) => 'tenant/'.repeat(9) + end.repeat(5));
  const put = { mapKey: bytes('m'), value: bytes('v') };
  const writes = keys.flatMap((key) => Array(200).fill({ state: 'devices', key: bytes(key), put }));
  await scene.server.client.execute('logins', ...writes);
  const { page, texts, picture } = await open(scene, { viewport: { width: 390, height: 800 } });
  await page.getByRole('searchbox').fill('logins/d');
  await page.locator('#states').getByRole('link', { name: 'Size' }).click();
  const isKept = async () => {
    await texts('#states tbody a').toEqual(['logins/devices']);
    await texts('#states [aria-sort]').toEqual(['Size']);
    expect(await page.getByRole('searchbox').inputValue()).toBe('logins/d');
  };
  await isKept();
  await page.reload();
  await isKept();
  await page.locator('.finding a', { hasText: 'trucks' }).click();
  await texts('#states tbody a').toEqual(['trucks/route']);
  await page.goBack();
  await isKept();

  await page.locator('#states tbody a').click();
  await texts('.keys dt').toEqual(expect.arrayContaining(keys));
  const cutOff = await page
    .locator('.keys dt, .scrolls td, .scrolls th')
    .evaluateAll((parts) =>
      parts
        .filter(
          (part) =>
            part.getBoundingClientRect().right > innerWidth ||
            part.scrollWidth > part.clientWidth ||
            part.scrollHeight > part.clientHeight,
        )
        .map((part) => part.textContent),
    );
  expect(cutOff).toEqual([]);
  await texts('#states [data-label=Why]:visible').toEqual(['Growing with no TTL']);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  await picture('phone');
});

test('hidden keys come with a command that shows them', async () => {
  const scene = await Scene.start({ showsKeys: false });
  await scene.work(5000);
  const { page, picture } = await open(scene);
  await page.getByRole('link', { name: 'logins/devices' }).click();
  const [, ...suggested] = (await page.locator('#detail pre').textContent()).split(' ');
  expect((await commandsFor({ address: '' }).run(...suggested)).stdout).toContain('user-1');
  await picture('hidden-keys');
});

test('after a restart, the largest collections say that they cover only what was used since', async () => {
  const scene = await Scene.start();
  const append = (count: number) =>
    scene.server.client.execute('logs', {
      state: 'lines',
      key: bytes('k'),
      append: { values: Array(count).fill(bytes('v')) },
    });
  await scene.server.client.call('Open', { store: 'logs', states: [{ name: 'lines', list: {} }] });
  await append(5000);
  await scene.restart();
  const { page, texts, poll } = await open(scene);
  await page.getByRole('link', { name: 'logs/lines' }).click();
  await texts('#detail > :last-child > *').toEqual([
    'Largest collections',
    expect.stringContaining('has been used since the server opened this store'),
  ]);
  await append(1);
  await poll();
  await texts('#detail > :last-child p').toEqual(['Of those used since the server opened this store.']);
  await texts('#detail > :last-child dd').toEqual([expect.stringMatching(/^5,001 /)]);
});
