// What a read-only token makes of the calls that can both read and write.
import { permissionDenied } from '../../base/errors.js';
import type { Host, Opened } from '../../host/host.js';
import type { Operation } from '../../state/operations/operation.js';
import { type Declaration, planChanges } from '../../store/declare.js';
import { resumePoint } from '../../store/describe.js';
import { isRead } from '../../store/transactions/check-operation.js';
import type { Caller } from './admission-control.js';

/** Reads become peeks, which renew and remove nothing, and all else fails in its place. */
export function asPermitted(operation: Operation, { access }: Caller): Operation {
  if (access === 'full' || operation.action.type === 'malformed') return operation;
  if (isRead(operation.action)) return { ...operation, peek: true };
  return { ...operation, state: '', action: { type: 'denied' } };
}

export function permitted(operations: Iterable<Operation>, caller: Caller): Iterable<Operation> {
  if (caller.access === 'full') return operations;
  return {
    *[Symbol.iterator]() {
      for (const operation of operations) yield asPermitted(operation, caller);
    },
  };
}

/** An Open that would change nothing, so that a reader's client can check its declarations. */
export async function openToRead(
  { registry }: Host,
  name: string,
  declaration: Declaration,
): Promise<Opened> {
  if (!registry.has(name)) throw permissionDenied();
  return registry.use(name, async (store) => {
    const { added, changed, options } = planChanges(store.metadata, declaration);
    if (added.length > 0 || changed.length > 0 || options) throw permissionDenied();
    return { created: false, ...(await store.peek().run(resumePoint).whenDurable()) };
  });
}
