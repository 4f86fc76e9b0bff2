import type { EditRequest } from '../../gen/ebbstore/v1/EditRequest.js';
import type { EditResponse__Output } from '../../gen/ebbstore/v1/EditResponse.js';
import { forCommandLine } from '../errors/rewording.js';
import { note } from '../output.js';
import type { Remote } from '../remote.js';

/** Makes the edit, and warns if the checkpoint that should hold it has failed. */
export async function sendEdit(remote: Remote, request: EditRequest): Promise<EditResponse__Output> {
  const response = await remote.call('Edit', request);
  const { checkpointFailure: failure } = response;
  if (failure) {
    note(
      `warning: The change is on this server only, since its checkpoint failed: ${forCommandLine(failure.message)} ` +
        `Before a worker starts on another server, run: ebbstore checkpoints take ${request.store}`,
    );
  }
  return response;
}

export function erasedIn({ result }: EditResponse__Output): { entries: number; timers: number } {
  return { entries: result?.erased?.entries.toNumber() ?? 0, timers: result?.erased?.timers.toNumber() ?? 0 };
}
