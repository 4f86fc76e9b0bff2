// Set SCREENSHOTS to a directory to keep pictures of the page. `docs/images/status-page.png` is `light.png`.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';

const REFRESH_MS = 2500;

/** Runs one Chromium for the tests of a file. Returns a function that opens the status page in it. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
    browser = await chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
  });
  afterAll(() => browser?.close());

  return async ({ address }: { address: string }, options = {}) => {
    const page = await browser.newPage({ viewport: { width: 1240, height: 800 }, ...options });
    onTestFinished(() => page.close());
    /** Errors, breaches of the policy, and requests to anywhere else. */
    const problems = [];
    page.on('pageerror', (error) => problems.push(error.message));
    page.on('console', (message) => message.type() === 'error' && problems.push(message.text()));
    page.on('request', (sent) => new URL(sent.url()).host !== address && problems.push(sent.url()));
    await page.clock.install();
    await page.goto(`http://${address}/`);
    await page.locator('#findings > *').first().waitFor();
    return {
      page,
      problems,
      texts: (selector: string) =>
        expect.poll(() => page.locator(selector).allTextContents(), { timeout: 30_000 }),
      /** Moves the browser's clock on to the page's next poll. */
      poll: () => page.clock.fastForward(REFRESH_MS),
      select: (selector: string) => page.locator(selector).first().selectText(),
      picture: (name: string, fullPage = true) =>
        process.env.SCREENSHOTS &&
        page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage }),
    };
  };
}
