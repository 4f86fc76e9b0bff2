// Serves Lookup. It takes the operations in batches, and peeks at each store of a batch in turn.
import { nextLoopTurn, type Pacer } from '../../base/concurrency/pacer.js';
import { type EbbError, invalidOperation, toEbbError } from '../../base/errors.js';
import type { HeldCopies, HeldCopy } from '../../host/held-copies.js';
import type { Operation } from '../../state/operations/operation.js';
import { resultBytes } from '../../state/operations/result-size.js';
import { readAlone } from '../../store/reading.js';
import { type Admit, checkResponseSize } from '../../store/transactions/execute.js';
import { REQUEST_SLICE_WORK } from '../../store/transactions/operation-slice.js';
import { fetchPages } from '../../store/transactions/read-ahead.js';
import { answerClient } from './answer-client.js';
import { type Answer, encodeAnswers, type LookupRequest } from './lookup-messages.js';

const BATCH_OPERATIONS = 2048;
/** What an epoch and an as-of time add to a result. */
const ANSWER_BYTES = 24;

const NOT_A_READ = invalidOperation('Lookup takes only gets and ranges.');

/** An operation, and its place for an answer. */
interface Question {
  readonly operation: Operation;
  answer?: Answer;
}

export class Lookup {
  private responseBytes = 0;
  private work = 0;

  constructor(
    private readonly request: LookupRequest,
    private readonly copies: HeldCopies,
    private readonly pacer: Pacer,
    private readonly admit: Admit,
  ) {}

  /** Returns the encoded response, once all that it shows is on disk. */
  async run(): Promise<Buffer> {
    const parts: Buffer[] = [];
    let batch: Question[] = [];
    for (const operation of this.request.operations) {
      const question = { operation };
      const refusal = refusalOf(operation);
      if (refusal) this.fail([question], refusal);
      // A write can take long to decode, so it ends its batch.
      if (batch.push(question) < BATCH_OPERATIONS && !refusal) continue;
      parts.push(await this.answerBatch(batch));
      batch = [];
      await nextLoopTurn();
    }
    return Buffer.concat([...parts, await this.answerBatch(batch)]);
  }

  private async answerBatch(batch: readonly Question[]): Promise<Buffer> {
    const byStore = new Map<string, Question[]>();
    for (const question of batch.filter(({ answer }) => !answer)) {
      const name = this.request.storeOf(question.operation);
      if (!byStore.get(name)?.push(question)) byStore.set(name, [question]);
    }
    // The stores wait for their repository and their disks together, but share one allowance of work.
    const found = await Promise.all([...byStore].map(([name, questions]) => this.find(name, questions)));
    const syncs: Promise<void>[] = [];
    for (const { copy, questions } of found.flat()) {
      for (let start = 0; start < questions.length; ) {
        if (this.work >= REQUEST_SLICE_WORK) await this.rest();
        const { count, synced } = this.readSlice(copy, questions.slice(start));
        syncs.push(synced);
        start += count;
      }
    }
    await Promise.all(syncs);
    return encodeAnswers(batch.map(({ answer }) => answer as Answer));
  }

  /** Gives the copy to read from, or fails the questions and gives none. */
  private async find(
    name: string,
    questions: Question[],
  ): Promise<{ copy: HeldCopy; questions: Question[] }[]> {
    try {
      return await this.copies.use(name, async (copy) => {
        await fetchPages(
          copy.store,
          questions.map(({ operation }) => operation),
        );
        copy.store.closed.throwIfAborted();
        return [{ copy, questions }];
      });
    } catch (thrown) {
      this.fail(questions, toEbbError(thrown));
      return [];
    }
  }

  /** Answers the first questions, as many as run without a pause. `synced` never rejects. */
  private readSlice(
    { store, epoch }: HeldCopy,
    questions: readonly Question[],
  ): { count: number; synced: Promise<void> } {
    if (store.closed.aborted) {
      this.fail(questions, toEbbError(store.closed.reason));
      return { count: questions.length, synced: Promise.resolve() };
    }
    const peek = store.peek();
    const answered: Question[] = [];
    const pending = peek.run((session) => {
      for (const question of questions) {
        this.give(question, { ...readAlone(peek, question.operation), epoch });
        answered.push(question);
        if (this.work + session.work >= REQUEST_SLICE_WORK) break;
      }
      this.work += session.work;
    });
    const synced = answerClient(this.pacer, pending).catch((thrown: unknown) => {
      const answer = failure(toEbbError(thrown));
      for (const question of answered) question.answer = answer;
    });
    return { count: answered.length, synced };
  }

  private async rest(): Promise<void> {
    await nextLoopTurn();
    this.work = 0;
  }

  private fail(questions: readonly Question[], error: EbbError): void {
    const answer = failure(error);
    for (const question of questions) this.give(question, answer);
  }

  /** Throws, which fails the whole call, if the response has no room for the answer. */
  private give(question: Question, answer: Answer): void {
    const sizeBytes = resultBytes(answer.result) + ANSWER_BYTES;
    this.responseBytes += sizeBytes;
    checkResponseSize(this.responseBytes, 'Read less in one Lookup.');
    this.admit(sizeBytes);
    question.answer = answer;
  }
}

function refusalOf({ action }: Operation): EbbError | undefined {
  if (action.type === 'malformed') return action.error;
  return action.type === 'get' || action.type === 'range' ? undefined : NOT_A_READ;
}

function failure(error: EbbError): Answer {
  return { result: { type: 'failure', error }, epoch: 0 };
}
