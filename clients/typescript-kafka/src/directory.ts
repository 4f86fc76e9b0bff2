// Says what topics are at present. It has connections of its own, since a question on a reader's would wait behind a fetch.
import { setTimeout as sleep } from 'node:timers/promises';
import type { ConsumerGlobalConfig } from '@confluentinc/kafka-javascript';
import { Admin, type TopicFacts } from './admin.js';
import { Consumer, outsideGroup } from './consumer.js';
import { ignore, KafkaError } from './errors.js';
import { Turns } from './turns.js';

/** Readers ask after every poll, and those that ask meanwhile share one answer. */
const SPACING_MS = 10;

export class Directory {
  private readonly consumer: Consumer;
  private admin: Admin | undefined;
  private readonly turns = new Turns();
  private readonly unasked = new Map<string, Promise<TopicFacts | undefined>>();
  private readonly seen = new Set<string>();
  private askedAtMs = 0;

  constructor(config: ConsumerGlobalConfig) {
    this.consumer = new Consumer(outsideGroup(config), ignore);
  }

  /** The answer is from after the call. */
  async describe(topic: string): Promise<TopicFacts> {
    const answer = this.unasked.get(topic) ?? this.turns.take(() => this.ask(topic));
    this.unasked.set(topic, answer);
    const facts = await answer;
    if (facts) {
      this.seen.add(topic);
      return facts;
    }
    throw this.seen.has(topic)
      ? new KafkaError('POSITION_LOST', `Topic "${topic}" was deleted while it was being read.`)
      : new KafkaError('TOPIC_UNSUITABLE', `Kafka has no topic "${topic}" that this client may read.`);
  }

  close(): Promise<void> {
    return this.turns.take(() => this.consumer.close());
  }

  private async ask(topic: string): Promise<TopicFacts | undefined> {
    const restMs = this.askedAtMs + SPACING_MS - performance.now();
    if (restMs > 0) await sleep(restMs);
    this.unasked.delete(topic);
    this.askedAtMs = performance.now();
    if (!this.admin) await this.consumer.connect(topic);
    this.admin ??= new Admin(this.consumer.native);
    return this.admin.describe(topic);
  }
}
