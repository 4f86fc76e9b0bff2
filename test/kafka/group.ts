// A consumer group of member programs, with its input and its output, for one test.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, inject, type TestContext } from 'vitest';
import { cleanEnvironment, type TestServer } from '../support/server.js';
import {
  committedTotal,
  createTopic,
  kafka,
  openProducer,
  openReader,
  PATIENCE_MS,
  produce,
  type Sent,
} from './cluster.js';
import { Program } from './program.js';

export const EACH_KEY: Sent[] = [...'abcdefghijkl'].map((key) => [key, '']);

export class Member extends Program {
  /** Until then, its end fails the test at once. */
  mayEnd = false;

  constructor(
    private readonly group: Group,
    readonly language: string,
    readonly sidecar: TestServer,
    settings: object,
  ) {
    super(inject('members')[language], { address: sidecar.address, ...settings }, cleanEnvironment());
  }

  /** Such as `claimed 3`. */
  get moves(): string[] {
    return this.events.filter((each) => 'partition' in each).map((each) => `${each.event} ${each.partition}`);
  }

  get held(): number[] {
    const last = new Map(this.events.map(({ partition, event }) => [partition, event]));
    return [...last.keys()].filter((partition) => last.get(partition) === 'claimed');
  }

  async ends(patienceMs?: number) {
    this.mayEnd = true;
    await this.group.until(() => expect(this.outcome, 'the end of a member').toBeDefined(), patienceMs);
    return this.outcome;
  }

  async succeeds(): Promise<void> {
    expect(await this.ends(), this.transcript).toBe(0);
  }

  /** Gives its `failed` line. */
  async fails() {
    expect(await this.ends(), this.transcript).toBe(1);
    expect(this.all('failed'), this.transcript).toHaveLength(1);
    return this.all('failed')[0];
  }

  stop(): Promise<void> {
    this.askToStop();
    return this.succeeds();
  }

  override kill(): Promise<void> {
    this.mayEnd = true;
    return super.kill();
  }
}

/** Its stores and its input topic are called `name` too. */
export class Group {
  readonly output: string;
  readonly sent: Sent[] = [];
  partitions = 0;
  private readonly members: Member[] = [];
  private reader;

  /** `settings` are those that all members share. */
  constructor(
    private readonly context: TestContext,
    readonly name: string,
    private readonly settings: object = {},
    private readonly at = kafka,
  ) {
    this.output = `${name}-out`;
    context.onTestFinished(() => Promise.all(this.members.map((member) => member.kill())));
    context.onTestFailed(() => {
      for (const { language, transcript } of this.members)
        console.error(`${name}, ${language}:\n${transcript}`);
    });
  }

  async create(partitions: number, records: readonly Sent[] = [], outputConfig = {}): Promise<this> {
    const { at } = this;
    this.partitions = partitions;
    await createTopic(this.name, partitions, { at });
    await createTopic(this.output, partitions, { at, config: outputConfig });
    this.reader = await openReader(this.output, partitions, at);
    this.context.onTestFinished(this.reader.close);
    if (records.length > 0) await this.send(records);
    return this;
  }

  join(language: string, sidecar: TestServer, own = {}): Member {
    const settings = {
      brokers: this.at['bootstrap.servers'],
      job: 'tagged',
      name: this.name,
      topics: { in: this.name },
      output: this.output,
      ...this.settings,
      ...own,
    };
    const quick = settings.groupProtocol === 'consumer' ? {} : { heartbeatMs: 300 };
    const member = new Member(this, language, sidecar, { ...quick, ...settings });
    member.mayEnd = Boolean(settings.bounded);
    this.members.push(member);
    return member;
  }

  async send(records: readonly Sent[] = EACH_KEY): Promise<void> {
    await produce(this.name, records, this.at);
    this.sent.push(...records);
  }

  /** Sends to every key, over and over, while `work` runs. */
  async underTraffic(work: () => Promise<unknown>): Promise<void> {
    const producer = await openProducer(this.name, this.at);
    let isOver = false;
    const sendAll = async () => {
      for (let isLast = false; !isLast; await sleep(150)) {
        isLast = isOver;
        await producer.send(EACH_KEY);
        this.sent.push(...EACH_KEY);
      }
    };
    const sending = sendAll().finally(producer.close);
    sending.catch(() => {});
    try {
      await work();
    } finally {
      isOver = true;
      await sending;
    }
  }

  async until<T>(check: () => T | Promise<T>, patienceMs = PATIENCE_MS): Promise<T> {
    for (const endMs = Date.now() + patienceMs; ; await sleep(100)) {
      try {
        return await check();
      } catch (error) {
        const gone = this.members.find(({ outcome, mayEnd }) => outcome !== undefined && !mayEnd);
        if (gone)
          throw new Error(`A ${gone.language} member ended with ${gone.outcome}:\n${gone.transcript}`);
        if (Date.now() > endMs) throw error;
      }
    }
  }

  /** Waits until these members hold all the partitions, in even shares. */
  balanced(...members: Member[]): Promise<void> {
    return this.until(() => {
      const shares = members.map(({ held }) => held);
      expect(shares.flat().sort()).toEqual([...Array(this.partitions).keys()]);
      const sizes = shares.map(({ length }) => length);
      expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThanOrEqual(1);
    });
  }

  /** Waits until the group's offsets show no lag. */
  caughtUp(total = this.sent.length): Promise<void> {
    return this.until(async () => expect(await committedTotal(this.name, this.name, this.at)).toBe(total));
  }

  /** Waits until that many different outputs are visible: by default, one for each record sent so far. */
  published(count = this.sent.length): Promise<void> {
    return this.until(async () => {
      expect(new Set((await this.reader.soFar()).map(idOf)).size).toBeGreaterThanOrEqual(count);
    });
  }

  /** All that a `read_committed` consumer sees, repeats included. */
  async outputs() {
    return (await this.reader.toEnd()).map((record) => ({
      id: idOf(record),
      key: String(record.key ?? ''),
      partition: record.partition,
      value: JSON.parse(record.value),
    }));
  }

  /** For `tagged`: each key's outputs count its records one by one, and each names the tag of the one before it. */
  async expectUnbrokenCounts(): Promise<void> {
    const last = new Map();
    for (const { key, value } of await this.outputs()) {
      const { count = 0, tag = '' } = last.get(key) ?? {};
      expect([key, value.count, value.previous]).toEqual([key, count + 1, tag]);
      expect(value.tag).not.toBe(tag);
      last.set(key, value);
    }
    expect(new Map([...last].map(([key, { count }]) => [key, count]))).toEqual(this.sentByKey());
  }

  sentByKey(): Map<string, number> {
    const counts = new Map();
    for (const [key] of this.sent) counts.set(key, (counts.get(key) ?? 0) + 1);
    return counts;
  }
}

function idOf({ headers }): string {
  return String(headers.find((header) => 'ebbstore-id' in header)['ebbstore-id']);
}
