// A server whose clock the test moves, with a status page, and stores that are in each kind of trouble.
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { HttpListener } from '../../src/monitoring/http/listener.js';
import { Observer } from '../../src/monitoring/observer.js';
import { statusRoutes } from '../../src/monitoring/status-page/routes.js';
import { Sampler } from '../../src/monitoring/status-page/sampler.js';
import { formatAddress } from '../../src/server/listen.js';
import { bytes } from '../server/fixture.js';
import { InProcessServer, START_MS } from '../support/in-process.js';
import { testDirectory } from '../support/storage.js';
import { request } from '../telemetry/http.js';
import { EVENT, timer } from '../telemetry/workload.js';

const STEP_MS = 5000;

const inEventTime = { value: {}, ttl: { ttlMs: 30_000 }, timeDomain: EVENT };

const STORES = {
  logins: {
    states: [
      { name: 'sessions', value: {}, ttl: { ttlMs: 30_000 } },
      { name: 'devices', map: {} },
      { name: 'settings', value: {} },
      { name: 'codes', value: {}, ttl: { ttlMs: 10_000, cleanup: { disableBackground: true } } },
    ],
  },
  orders: {
    states: [{ name: 'unpaid', ...inEventTime }],
    options: { watermarkInputs: ['orders', 'payments'] },
  },
  trucks: { states: [{ name: 'route', ...inEventTime }] },
  visits: { states: [{ name: 'pages', ...inEventTime }] },
};

export class Scene {
  server: InProcessServer;
  sampler: Sampler;
  listener: HttpListener;
  address: string;
  private steps = 0;

  static async start({ showsKeys = true, security = {}, timerKey = 'truck-17' } = {}): Promise<Scene> {
    const scene = new Scene();
    scene.server = await InProcessServer.start({ repository: testDirectory() });
    scene.sampler = new Sampler(new Observer(scene.server.host));
    const address = { host: '127.0.0.1', port: 0 };
    scene.listener = new HttpListener({ address, security, hosts: [], log: pino({ enabled: false }) });
    onTestFinished(() => scene.listener.close());
    scene.address = formatAddress(await scene.listener.listen());
    scene.listener.serve(await statusRoutes(scene.sampler, showsKeys));
    const { client } = scene.server;
    for (const [store, declaration] of Object.entries(STORES))
      await client.call('Open', { store, ...declaration });
    await client.execute('trucks', timer(EVENT, START_MS + STEP_MS, timerKey));
    return scene;
  }

  async status(query = '') {
    return JSON.parse((await request(this.address, `/status.json?${query}`)).body);
  }

  /** Lets time pass with no writes. */
  async wait(durationMs: number): Promise<void> {
    this.server.clock.advance(durationMs);
    await this.server.host.cleanup.tick();
    await this.sampler.step();
  }

  /** Lets time pass while all stores are written. Only `logins/sessions`, `logins/settings` and `visits` are well. */
  async work(durationMs: number): Promise<void> {
    const { client, clock } = this.server;
    for (let passedMs = 0; passedMs < durationMs; passedMs += STEP_MS) {
      const step = this.steps++;
      const timeMs = clock.nowMs();
      const value = bytes('x'.repeat(100));
      const each = (count: number, operation) =>
        Array.from({ length: count }, (_, n) => operation(bytes(`${step}-${n}`), n));
      const puts = (state, count, more = {}) =>
        each(count, (key) => ({ state, key, put: { value }, ...more }));
      const device = (mapKey, n) => ({
        state: 'devices',
        key: bytes(`user-${Math.floor(40 / (n + 1))}`),
        put: { mapKey, value },
      });
      const timed = { eventTimeMs: timeMs };
      const wave = Math.round(30 + 12 * Math.sin(step / 3));
      await Promise.all([
        client.execute(
          'logins',
          ...puts('sessions', wave),
          ...each(24, device),
          ...puts('codes', 3),
          ...puts('settings', step === 3 ? 40 : 0),
        ),
        client.execute('orders', ...puts('unpaid', 12, timed), {
          advanceWatermark: { input: 'orders', timeMs },
        }),
        client.execute('trucks', ...puts('route', 6, timed), { advanceWatermark: { timeMs } }),
        client.execute('visits', ...puts('pages', 10, timed), { advanceWatermark: { timeMs } }),
      ]);
      await this.wait(STEP_MS);
    }
  }
}
