// A broker on loopback, and what a benchmark does with its topics.
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Server } from './servers.js';

export const PARTITIONS = 4;
const TIMEOUT_MS = 60_000;
const OFFSET_BEGINNING = -2;
const READ_COMMITTED = 1;
const VALUE = Buffer.from('a click');
/** Unlike the tests' broker, it has the optimizing compiler, and says when it is ready. */
const JAVA_OPTIONS = '-Xmx1g -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info';

type WithCallback =
  | 'connect'
  | 'disconnect'
  | 'createTopic'
  | 'deleteTopic'
  | 'describeTopics'
  | 'listOffsets'
  | 'flush'
  | 'consume';

/** Confluent's clients, as far as they are used here. Their own types are not there until the Kafka package is installed. */
interface Native extends Record<WithCallback, (...args: unknown[]) => void> {
  produce(topic: string, partition: null, value: Buffer, key: string): void;
  assign(places: object[]): void;
  setPollInterval(everyMs: number): void;
  setDefaultConsumeTimeout(timeoutMs: number): void;
}

interface Library {
  readonly AdminClient: { create(config: object): Native };
  readonly Producer: new (config: object, topicConfig: object) => Native;
  readonly KafkaConsumer: new (config: object) => Native;
}

export interface Producer {
  send(key: string): void;
  flush(): Promise<void>;
  close(): Promise<void>;
}

export interface Reader {
  /** What has become visible since the last call. */
  poll(): Promise<{ key: Buffer; value: Buffer }[]>;
  close(): Promise<void>;
}

const fromRoot = (path: string): string => fileURLToPath(new URL(`../../${path}`, import.meta.url));

function call<T = void>(native: Native, method: WithCallback, ...args: unknown[]): Promise<T> {
  return new Promise((resolve, reject) => {
    native[method](...args, (error: Error | null, result: T) => (error ? reject(error) : resolve(result)));
  });
}

async function twoFreePorts(): Promise<string[]> {
  const listeners = [createServer(), createServer()];
  for (const listener of listeners) await once(listener.listen(0, '127.0.0.1'), 'listening');
  const ports = listeners.map((listener) => `${(listener.address() as AddressInfo).port}`);
  for (const listener of listeners) await once(listener.close(), 'close');
  return ports;
}

const placesOf = (topic: string, offset: unknown): object[] =>
  Array.from({ length: PARTITIONS }, (_, partition) => ({ topic, partition, offset }));

export class Broker {
  private readonly config: object;
  private readonly admin: Native;

  static async start(): Promise<Broker> {
    await promisify(execFile)(fromRoot('test/kafka/install'));
    const library = createRequire(fromRoot('clients/typescript-kafka/'))('@confluentinc/kafka-javascript');
    const ports = await twoFreePorts();
    const command = ['env', `BROKER_JAVA_OPTIONS=${JAVA_OPTIONS}`, fromRoot('test/kafka/broker'), ...ports];
    const server = await Server.start(({ directory }) => [...command, directory], /Kafka Server started/);
    return new Broker(server, `127.0.0.1:${ports[0]}`, library);
  }

  private constructor(
    readonly server: Server,
    readonly address: string,
    private readonly library: Library,
  ) {
    this.config = { 'bootstrap.servers': address, log_level: 3 };
    this.admin = library.AdminClient.create(this.config);
  }

  /** Resolves once every partition has a leader. */
  async createTopic(topic: string): Promise<void> {
    await call(
      this.admin,
      'createTopic',
      { topic, num_partitions: PARTITIONS, replication_factor: 1 },
      TIMEOUT_MS,
    );
    for (let attempt = 0; attempt < 600; attempt++, await delay(100)) {
      // The client would remember an unknown topic if it were asked for offsets too early.
      const [found] = await call<{ partitions: { leader?: object }[] }[]>(
        this.admin,
        'describeTopics',
        [topic],
        { timeout: TIMEOUT_MS },
      );
      if (found?.partitions.filter(({ leader }) => leader).length !== PARTITIONS) continue;
      if ((await this.visibleIn(topic).catch(() => undefined)) === 0) return;
    }
    throw new Error(`The topic ${topic} has no leader.`);
  }

  deleteTopic(topic: string): Promise<void> {
    return call(this.admin, 'deleteTopic', topic, TIMEOUT_MS);
  }

  /** The offsets that a `read_committed` consumer can reach. Each transaction's end takes one too. */
  async visibleIn(topic: string): Promise<number> {
    const options = { timeout: TIMEOUT_MS, isolationLevel: READ_COMMITTED };
    const ends = await call<{ offset: number }[]>(
      this.admin,
      'listOffsets',
      placesOf(topic, { timestamp: -1 }),
      options,
    );
    return ends.reduce((sum, { offset }) => sum + offset, 0);
  }

  async producer(topic: string): Promise<Producer> {
    const config = { ...this.config, 'enable.idempotence': true, 'queue.buffering.max.messages': 0 };
    const native = new this.library.Producer(config, { partitioner: 'murmur2_random' });
    await call(native, 'connect', { topic });
    native.setPollInterval(100);
    return {
      send: (key) => native.produce(topic, null, VALUE, key),
      flush: () => call(native, 'flush', TIMEOUT_MS),
      close() {
        // A poll takes no lock, so one that meets the disconnection would crash the process.
        native.setPollInterval(0);
        return call(native, 'disconnect');
      },
    };
  }

  async reader(topic: string): Promise<Reader> {
    const native = new this.library.KafkaConsumer({
      ...this.config,
      'group.id': 'reader',
      'enable.auto.commit': false,
      'isolation.level': 'read_committed',
      'fetch.wait.max.ms': 50,
    });
    native.setDefaultConsumeTimeout(0);
    await call(native, 'connect', { topic });
    native.assign(placesOf(topic, OFFSET_BEGINNING));
    return { poll: () => call(native, 'consume', 10_000), close: () => call(native, 'disconnect') };
  }

  stop(): void {
    this.admin.disconnect();
    this.server.discard();
  }
}
