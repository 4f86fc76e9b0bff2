// Restricts the calls that can both read and write to what a read-only token allows.
import { permissionDenied } from '../../base/errors.js';
import type { Host, Opened } from '../../host/host.js';
import type { Operation } from '../../state/operations/operation.js';
import { type Declaration, planChanges } from '../../store/declare.js';
import { resumePoint } from '../../store/describe.js';
import { isRead } from '../../store/transactions/check-operation.js';
import type { Caller } from './admission-control.js';

/**
 * For a read-only caller, turns a read into a peek, which renews and removes nothing, and any other operation into
 * one that fails with PERMISSION_DENIED.
 */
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

/** Serves an Open only if it would change nothing, so that a read-only client can check its declarations. */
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
