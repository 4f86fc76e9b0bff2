import { RawClient, type RawStream } from '../support/raw-client.js';
import type { TestServer } from '../support/server.js';
import {
  keyedEntryOf,
  numberOf,
  openRequest,
  operationOf,
  progressOf,
  resultOf,
} from './contract-messages.js';
import type { Driver, Step } from './scenario.js';

/** Takes one scenario's steps to a real server, over the bare contract. */
export class ContractDriver implements Driver {
  private client: RawClient;
  private readonly sessions = new Map<string, RawStream>();
  private readonly stores = new Set<string>();

  constructor(private readonly server: TestServer) {
    this.client = new RawClient(server.address);
  }

  async perform(step: Step): Promise<unknown> {
    try {
      return await this.dispatch(step);
    } catch (error) {
      throw Object.assign(error, { details: error.info });
    }
  }

  close(): void {
    for (const session of this.sessions.values()) session.call.cancel();
    this.client.close();
  }

  private async dispatch(step) {
    const { client } = this;
    const { store, state } = step;
    switch (step.do) {
      case 'open':
        return client.call('Open', this.declaration(step));
      case 'claim':
      case 'resume': {
        const ownerId = Buffer.from(step.as);
        const session = await client.own({
          claim: this.declaration(step),
          ownerId,
          resume: step.do === 'resume',
        });
        this.sessions.set(step.as, session);
        return progressOf(session.claim);
      }
      case 'close':
        return this.sessions.get(step.as).finish();
      case 'batch': {
        const results = await this.send(
          step,
          step.steps.map((inner) => operationOf(inner)),
        );
        return results.map((result, at) => resultOf(step.steps[at], result));
      }
      case 'scan': {
        const { entries } = await client.call('Scan', {
          store,
          state,
          keyPrefix: Buffer.from(step.prefix ?? ''),
        });
        return entries.map(keyedEntryOf);
      }
      case 'describe': {
        const info = await client.call('DescribeStore', { store });
        const entries = Object.fromEntries(
          info.states.map((one) => [one.state.name, numberOf(one.entries ?? 0)]),
        );
        return { ...progressOf(info), entries, timers: numberOf(info.timers ?? 0) };
      }
      case 'sweep':
        return client.call('Sweep', { store });
      case 'dropState':
        return client.call('DropState', { store, state });
      case 'snapshot':
        return client.snapshot(store);
      case 'restore':
        await client.restore({ store, replace: step.replace }, ...[step.file].flat());
        return this.stores.add(store);
      case 'restart':
        this.close();
        await this.server.restart('SIGKILL');
        this.client = new RawClient(this.server.address);
        return null;
      default:
        return this.operate(step);
    }
  }

  private async operate(step, pageToken?: Buffer) {
    const [result] = await this.send(step, [operationOf(step, pageToken)]);
    const next = result.page?.nextPageToken;
    if (!next?.length || step.limit) return resultOf(step, result);
    const [first, rest] = [resultOf(step, result), await this.operate(step, next)];
    return step.do === 'count' ? first + rest : [...first, ...rest];
  }

  private async send(step, operations) {
    if (!step.as) return this.client.execute(step.store, ...operations);
    const results = await this.sessions.get(step.as).run(...operations);
    const failure = results.find((result) => result.failure)?.failure;
    if (failure)
      throw Object.assign(new Error(failure.message), { reason: failure.reason, info: failure.metadata });
    return results;
  }

  private declaration(step) {
    const isNew = !this.stores.has(step.store);
    if (!step.readOnly) this.stores.add(step.store);
    return openRequest(step, isNew);
  }
}
