import { type OutboxMessage, type Output, SinkUnavailableError } from '@ebbstore/client';

/** A transactional sink of JSON values, for one store. Its hooks can wait or throw, to act out a fault. */
export class MemorySink {
  readonly messages: OutboxMessage[] = [];
  marker: string | undefined;
  opened = 0;
  closed = 0;
  beforeOpen = (): unknown => undefined;
  beforePublish = (): unknown => undefined;
  afterPublish = (): unknown => undefined;

  get values() {
    return this.messages.map(({ value }) => JSON.parse(String(value)));
  }

  encode({ key, value }: Output<unknown>) {
    return { key, value: JSON.stringify(value) };
  }

  async open() {
    await this.beforeOpen();
    const epoch = ++this.opened;
    return {
      marker: this.marker,
      publish: async (messages: readonly OutboxMessage[], marker: string) => {
        await this.beforePublish();
        if (epoch !== this.opened) throw new SinkUnavailableError('A later publisher has opened.');
        for (const message of messages) this.messages.push(message);
        this.marker = marker;
        await this.afterPublish();
      },
      close: () => void this.closed++,
    };
  }
}

/** What waits for `opened` goes on at `open()`. */
export function gate() {
  let open: () => void;
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

export const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);
