import type { LibrdKafkaError } from '@confluentinc/kafka-javascript';
import { failedTo } from './errors.js';

/** A call holds one of Node's four pool threads while it waits. */
export const CALL_TIMEOUT_MS = 5000;

type Callback<T> = (error: LibrdKafkaError | null, result?: T) => void;

/** Makes a promise of one of the library's calls. `job` completes "Could not". */
export function called<T>(job: string, start: (done: Callback<T>) => void): Promise<T> {
  return new Promise((resolve, reject) =>
    start((error, result) => (error ? reject(failedTo(job, error)) : resolve(result as T))),
  );
}
