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
import { EVENT, puts, timer } from '../telemetry/workload.js';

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
  private showsKeys: boolean;
  private steps = 0;

  static async start({ showsKeys = true, security = {}, timerKey = 'truck-17' } = {}): Promise<Scene> {
    const scene = new Scene();
    scene.server = await InProcessServer.start({ repository: testDirectory() });
    scene.showsKeys = showsKeys;
    const address = { host: '127.0.0.1', port: 0 };
    scene.listener = new HttpListener({ address, security, hosts: [], log: pino({ enabled: false }) });
    onTestFinished(() => scene.listener.close());
    scene.address = formatAddress(await scene.listener.listen());
    const { client } = scene.server;
    for (const [store, declaration] of Object.entries(STORES))
      await client.call('Open', { store, ...declaration });
    await client.execute('trucks', timer(EVENT, START_MS + STEP_MS, timerKey));
    await scene.observe();
    return scene;
  }

  async restart(): Promise<void> {
    await this.server.restart();
    await this.observe();
  }

  private async observe(): Promise<void> {
    const { showsKeys, server } = this;
    this.sampler = new Sampler(new Observer(server.host));
    await this.sampler.step();
    this.listener.serve(await statusRoutes(this.sampler, () => ({ showsKeys, grpcAddress: server.address })));
  }

  /** Makes `orders-0` to `orders-59`. The eighth is large, and the fourteenth is empty. */
  async addPartitions(): Promise<void> {
    const { client } = this.server;
    const states = [{ name: 'totals', value: {}, ttl: { ttlMs: 86_400_000 } }];
    const fill = async (_, n: number) => {
      const store = `orders-${n}`;
      await client.call('Open', { store, states });
      if (n !== 13) await client.execute(store, ...puts('totals', n === 7 ? 2000 : 20 + (n % 9)));
    };
    await Promise.all(Array.from({ length: 60 }, fill));
    await this.sampler.step();
  }

  /**
   * Gives four stores a trouble each that shows only slowly, and lets seven minutes pass. The store `well` does
   * similar things, and has no trouble.
   */
  async addSlowTroubles(timers: number): Promise<void> {
    const { client, clock } = this.server;
    const lasting = [{ name: 'v', value: {} }];
    const timed = { name: 'timed', ...inEventTime };
    const declared = {
      batches: lasting,
      blob: lasting,
      reminders: [],
      unmarked: [timed],
      well: [...lasting, timed],
    };
    for (const [store, states] of Object.entries(declared)) await client.call('Open', { store, states });
    const setTimers = (count, timeMs, from = 0) =>
      Array.from({ length: count }, (_, n) => timer('TIME_DOMAIN_PROCESSING', timeMs, `k${from + n}`));
    for (let from = 0; from < timers; from += 2000)
      await client.execute('reminders', ...setTimers(2000, clock.nowMs() + 1000, from));
    await client.execute('unmarked', ...puts('timed', 50, { eventTimeMs: clock.nowMs() }));
    await client.execute('well', ...setTimers(2000, clock.nowMs() + 86_400_000), ...puts('v', 500));
    const value = (length: number) => ({
      state: 'v',
      key: bytes('k'),
      put: { value: bytes('x'.repeat(length)) },
    });
    for (let step = 0; step < 28; step++) {
      const timeMs = clock.nowMs();
      await Promise.all([
        step % 6 === 0 && client.execute('batches', ...puts('v', 100, {}, 100 * step)),
        client.execute('blob', value(500 * (step + 1))),
        client.execute(
          'well',
          value(3000 * (step % 3)),
          ...puts('timed', 5, { eventTimeMs: timeMs }, 5 * step),
          {
            advanceWatermark: { timeMs },
          },
        ),
      ]);
      await this.wait(15_000);
    }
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
      const fresh = (state, count, more = {}) =>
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
          ...fresh('sessions', wave),
          ...each(24, device),
          ...fresh('codes', 3),
          ...fresh('settings', step === 3 ? 40 : 0),
        ),
        client.execute('orders', ...fresh('unpaid', 12, timed), {
          advanceWatermark: { input: 'orders', timeMs },
        }),
        client.execute('trucks', ...fresh('route', 6, timed), { advanceWatermark: { timeMs } }),
        client.execute('visits', ...fresh('pages', 10, timed), { advanceWatermark: { timeMs } }),
      ]);
      await this.wait(STEP_MS);
    }
  }
}
