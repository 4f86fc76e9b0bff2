// The gRPC server in front of a host. A call first passes `admission/`, which checks its token and the server's
// memory. `codec/` decodes its request, `calls.ts` tracks it and maps its errors, and a handler in `services/` runs
// it on the host. `codec/` then encodes the response. `streams.ts` adds back-pressure to streaming calls, and
// `listen.ts` parses and binds addresses.
import { promisify } from 'node:util';
import { Server, type ServiceDefinition } from '@grpc/grpc-js';
import { HealthImplementation } from 'grpc-health-check';
import type { Logger } from 'pino';
import { waitAtMost } from '../base/clock.js';
import { LIMITS } from '../base/limits.js';
import type { Host } from '../host/host.js';
import { AdmissionControl } from './admission/admission-control.js';
import { checkExposure, credentialsFor, type Security } from './admission/security.js';
import { Calls } from './calls.js';
import { type ServiceName, serviceDefinition } from './codec/contract.js';
import { decodeOperationsRequest } from './codec/decode-operations.js';
import { noteDecodedSize, orItsError } from './codec/decoded.js';
import { type Address, formatAddress, listen } from './listen.js';
import { RunRequest } from './run-stream/decode-run.js';
import { adminService } from './services/admin-service.js';
import { editService } from './services/edit-service.js';
import { jobService } from './services/job-service.js';
import { decodeLookupRequest } from './services/lookup-messages.js';
import { addReflection } from './services/reflection.js';
import { snapshotService } from './services/snapshot-service.js';
import { stateService } from './services/state-service.js';

/** At shutdown, calls get `DRAIN_MS` to finish, and their responses then get `GOODBYE_MS` to be sent. */
const DRAIN_MS = 10_000;
const GOODBYE_MS = 500;

/**
 * Both the interval between pings and their timeout. A peer that misses one is dropped, and its transaction rolled
 * back.
 */
const KEEPALIVE_MS = 10_000;

const OUR_DECODERS: Readonly<Record<string, (message: Buffer) => object>> = {
  Execute: decodeOperationsRequest,
  Pipeline: decodeOperationsRequest,
  Own: decodeOperationsRequest,
  Lookup: decodeLookupRequest,
  Run: (message) => new RunRequest(message),
};

/** Serves a host's stores over gRPC. */
export class GrpcServer {
  readonly admission: AdmissionControl;
  private readonly server: Server;
  private readonly health = new HealthImplementation();
  private readonly services: string[] = [''];
  private readonly calls: Calls;

  constructor(
    private readonly host: Host,
    log: Logger,
    private readonly security: Security = {},
  ) {
    this.admission = new AdmissionControl(security);
    this.server = new Server({
      'grpc.max_receive_message_length': LIMITS.requestBytes,
      'grpc.keepalive_time_ms': KEEPALIVE_MS,
      'grpc.keepalive_timeout_ms': KEEPALIVE_MS,
      'grpc.enable_channelz': 0,
      interceptors: [this.admission.intercept],
    });
    this.calls = new Calls(this.admission, log);
    security.tokens?.listeners.add(() => this.calls.recheckTokens());
    const services = {
      StateService: stateService,
      JobService: jobService,
      AdminService: adminService,
      SnapshotService: snapshotService,
      EditService: editService,
    };
    for (const [name, implement] of Object.entries(services)) {
      this.server.addService(withOurCodecs(name as ServiceName), implement(host, this.calls, log));
      this.services.push(`ebbstore.v1.${name}`);
    }
    for (const service of this.services) this.health.setStatus(service, 'SERVING');
    this.health.addToServer(this.server);
    addReflection(this.server);
  }

  listen(address: Address): Promise<Address> {
    checkExposure(address, this.security);
    const bind = promisify(this.server.bindAsync.bind(this.server));
    return listen(address, () => bind(formatAddress(address), credentialsFor(address, this.security)));
  }

  /** Refuses new calls, gives those under way time to finish, and then closes all connections. */
  async drain(): Promise<void> {
    for (const service of this.services) this.health.setStatus(service, 'NOT_SERVING');
    const disconnected = new Promise<unknown>((resolve) => this.server.tryShutdown(resolve));
    const { clock } = this.host.registry.context;
    await waitAtMost(clock, DRAIN_MS, this.calls.drain());
    // A health watch, or a client that never reads, would keep its connection for ever.
    await waitAtMost(clock, GOODBYE_MS, disconnected);
    this.server.forceShutdown();
  }
}

/**
 * Returns a service's definition in which the RPCs that carry operations bypass protobufjs: their operations are
 * decoded one by one as they run, and their handlers encode their own results.
 */
function withOurCodecs(service: ServiceName): ServiceDefinition {
  const methods = Object.entries(serviceDefinition(service)).map(([name, method]) => {
    const ours = OUR_DECODERS[name];
    const { requestDeserialize: decode, responseSerialize } = ours
      ? {
          requestDeserialize: orItsError(`${name}Request`, ours),
          responseSerialize: (encoded: Buffer): Buffer => encoded,
        }
      : method;
    const requestDeserialize = (bytes: Buffer): object => noteDecodedSize(decode(bytes), bytes);
    return [name, { ...method, requestDeserialize, responseSerialize }];
  });
  return Object.fromEntries(methods);
}
