import type { Pacer } from '../../base/concurrency/pacer.js';
import type { PendingAnswer } from '../../store/transactions/pending-answer.js';

/**
 * Waits for the answer to a client's reads or writes, and has background jobs give way meanwhile. This is the one place
 * where traffic is noted. Administrative calls do not come here, or a sweep or a polling monitor would slow the jobs.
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
