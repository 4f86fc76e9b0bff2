// Serves JobService. A Run stream begins as an Own stream does, and at `start` it passes to a JobRun.
import type { ServerDuplexStream, UntypedServiceImplementation } from '@grpc/grpc-js';
import { nextLoopTurn } from '../../base/concurrency/pacer.js';
import { EbbError, invalidOperation, isCorruptStore } from '../../base/errors.js';
import type { Host } from '../../host/host.js';
import { checkPartitions, isFirstPartition, recordCount } from '../../host/partition-count.js';
import { secureCommits } from '../../host/secure-commits.js';
import { checkOutbox, declarationFor, type Job } from '../../job/plan/job.js';
import { applyRenames } from '../../job/plan/renames.js';
import type { Secure } from '../../job/publishing.js';
import { JobRun, type Start } from '../../job/run.js';
import type { Session } from '../../state/session.js';
import type { Owner } from '../../store/ownership/owner.js';
import { CALL_CANCELLED, type Calls, type Stream } from '../calls.js';
import { RESULTS_TAG } from '../codec/encode-results.js';
import { decodeJob, type RunRequest } from '../run-stream/decode-run.js';
import { JobClient } from '../run-stream/job-client.js';
import { requestsOf } from '../streams.js';
import { claimRequestOf, runAll, serveClaim } from './operation-streams.js';
import { ResultWriter } from './result-writer.js';

type Call = ServerDuplexStream<RunRequest, Buffer>;

export function jobService(host: Host, calls: Calls): UntypedServiceImplementation {
  return { Run: calls.duplex<RunRequest, Buffer>((call, stream) => serveRun(host, call, stream)) };
}

/** A worker claims again after an outage, and that claim repairs the store or says why it cannot. */
function asOutage(error: unknown): unknown {
  if (!isCorruptStore(error)) return error;
  return new EbbError('STORAGE_FAILED', `${error.message} Claim the store again.`, {}, { cause: error });
}

async function serveRun(host: Host, call: Call, stream: Stream): Promise<void> {
  const requests = requestsOf<RunRequest>(call, stream);
  let { value: request } = await requests.next();
  if (!request) return;
  const { store, claim } = claimRequestOf(request.own);
  if (!request.job) throw invalidOperation('The first message of Run must carry a job.');
  const job = decodeJob(request.job, claim.declaration.states);
  const declaration = declarationFor(job, claim.declaration.update);
  const { partitions } = job;
  const isCountKnown = !partitions || (await checkPartitions(host, store, partitions));
  const keepsCount = partitions !== undefined && isFirstPartition(store, partitions);
  const prepare = (session: Session): void => {
    checkOutbox(session, job);
    applyRenames(session, job);
    if (keepsCount) recordCount(session, partitions);
  };
  const owner = await serveClaim(host, call, stream, store, { ...claim, declaration, prepare });
  const secure: Secure = (signal, isUrgent) => secureCommits(owner.store, host.checkpoints, signal, isUrgent);

  const writer = new ResultWriter(call, stream, RESULTS_TAG.own, host.registry.context.pacer);
  try {
    // Other servers read the count from the repository.
    if (keepsCount && !isCountKnown) await secure(stream.ending.signal, () => true);
    for (; request; request = (await requests.next()).value) {
      await runAll(request.own.operations, owner.store, writer, owner.run.bind(owner));
      if (request.isStart) break;
    }
    await writer.flushed();
    if (request) {
      const start = { isResumed: claim.resume, marker: request.marker, secure };
      await run(owner, job, new JobClient(call, stream), start, request, requests);
    }
    owner.end(CALL_CANCELLED);
    await host.handOver(owner.store);
  } catch (error) {
    throw asOutage(
      error instanceof Error && error.name === 'AbortError' ? stream.ending.signal.reason : error,
    );
  } finally {
    owner.end(CALL_CANCELLED);
    await writer.flushed();
  }
}

/** Resolves when the run has ended, or the client has closed its side of the stream. */
async function run(
  owner: Owner,
  job: Job,
  client: JobClient,
  start: Start,
  first: RunRequest,
  requests: AsyncIterable<RunRequest>,
): Promise<void> {
  owner.commitOpen();
  const jobRun = new JobRun(owner, job, client, start);
  const feed = async (): Promise<void> => {
    await jobRun.receive(first);
    for await (const request of requests) {
      if (request.hasOwnFields) throw invalidOperation('After `start`, operations come only in reports.');
      owner.store.context.pacer.noteRequest();
      await jobRun.receive(request);
      // Responses are sent, and fsyncs start, only between iterations of the event loop.
      await nextLoopTurn();
    }
  };
  feed().then(() => jobRun.end(), jobRun.end);
  await jobRun.ended;
}
