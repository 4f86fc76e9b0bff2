// Monitoring: health probes, metrics, traces and the status page. `observer.ts` follows a host's stores, and takes
// readings of them (`readings.ts`) that include what `activity.ts` has counted from their commits. `otel/` turns
// readings into metrics, `status-page/` turns them into a page, and `http/` serves both. This file starts and stops
// those parts in step with the server.
import type { Logger } from 'pino';
import type { Host } from '../host/host.js';
import type { Security } from '../server/admission/security.js';
import { type Address, formatAddress } from '../server/listen.js';
import { mayShowKeys } from './http/access.js';
import { HttpListener } from './http/listener.js';
import { plain, type Route, type Routes } from './http/reply.js';
import { Observer } from './observer.js';
import type { TelemetrySettings } from './otel/environment.js';
import type { Load } from './otel/metrics.js';
import type { Telemetry } from './otel/sdk.js';
import { statusRoutes } from './status-page/routes.js';
import { Sampler } from './status-page/sampler.js';

export interface MonitoringOptions {
  /** The address that serves the probes, the metrics and the status page. */
  readonly http: Address | undefined;
  /** An address that serves only the probes and the metrics. */
  readonly prometheus: Address | undefined;
  readonly httpHosts: readonly string[];
  readonly grpc: readonly Address[];
  readonly telemetry: TelemetrySettings;
  readonly security: Security;
  readonly log: Logger;
}

/** Runs a server's monitoring. Call its methods in the order listed. With nothing configured it does nothing. */
export class Monitoring {
  /** The addresses that the listeners are bound to. */
  readonly addresses: { http?: string; prometheus?: string } = {};
  private readonly listeners = new Map<'http' | 'prometheus', HttpListener>();
  private readonly stopping = new AbortController();
  private telemetry: Telemetry | undefined;
  private pages: Routes = new Map();
  private grpcAddress = '';

  constructor(private readonly options: MonitoringOptions) {}

  /** Call this before the stores open. Opening can take long, and a probe must find the process live meanwhile. */
  async listen(): Promise<void> {
    const { security, httpHosts: hosts, log } = this.options;
    for (const name of ['http', 'prometheus'] as const) {
      const address = this.options[name];
      if (!address) continue;
      const listener = new HttpListener({ address, security, hosts, log });
      this.addresses[name] = formatAddress(await listener.listen());
      this.listeners.set(name, listener);
    }
  }

  /** Starts telemetry and sampling. Call this before the first gRPC call, so that all calls are counted. */
  async observe(host: Host, load: Load): Promise<void> {
    const { http, grpc, telemetry, security, log } = this.options;
    if (this.listeners.size === 0 && !telemetry.metrics && !telemetry.traces) return;
    const observer = new Observer(host);
    if (!telemetry.isDisabled) {
      const { startTelemetry } = await import('./otel/sdk.js');
      this.telemetry = await startTelemetry(telemetry, observer, load, log);
    }
    if (!http) return;
    const sampler = new Sampler(observer);
    void sampler.run(log, this.stopping.signal);
    const showsKeys = mayShowKeys(http, grpc, security);
    this.pages = await statusRoutes(sampler, () => ({ showsKeys, grpcAddress: this.grpcAddress }));
  }

  /** `grpcAddresses` are the addresses as they were bound. */
  ready(grpcAddresses: readonly string[]): void {
    this.grpcAddress = grpcAddresses[0] ?? '';
    const metrics: Route = async () =>
      this.telemetry
        ? { type: 'text/plain; version=0.0.4', body: await this.telemetry.scrape() }
        : plain(404, 'OTEL_SDK_DISABLED has switched metrics off.');
    for (const [name, listener] of this.listeners)
      listener.serve(new Map([['/metrics', metrics], ...(name === 'http' ? this.pages : [])]));
  }

  drain(): void {
    this.stopping.abort();
    for (const listener of this.listeners.values()) listener.drain();
  }

  /** Exports the remaining telemetry. Call this after the last gRPC call, and before the stores close. */
  async flush(): Promise<void> {
    await this.telemetry?.stop();
  }

  close(): void {
    for (const listener of this.listeners.values()) listener.close();
  }
}
