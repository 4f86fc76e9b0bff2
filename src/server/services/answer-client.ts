import type { Pacer } from '../../base/concurrency/pacer.js';
import type { PendingAnswer } from '../../store/transactions/pending-answer.js';

/**
 * Waits until the answer to a client's reads or writes is durable, and tells the pacer, so that background jobs give
 * way. Apart from a job's stream, only this function reports traffic to the pacer. Administrative calls skip it, or a sweep or a polling monitor
 * would slow the jobs.
 */
export async function answerClient<T>(
  pacer: Pacer,
  work: PendingAnswer<T> | Promise<PendingAnswer<T>>,
): Promise<T> {
  pacer.noteRequest();
  const answer = await work;
  pacer.noteRequest(answer.synced);
  return answer.whenDurable();
}
