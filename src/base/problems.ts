import type { z } from 'zod';
import { quote } from './errors.js';

/** Describes the first validation issue, as a phrase that names the field. */
export function firstProblem({ issues: [issue] }: z.ZodError): string {
  if (!issue) return 'it is not valid';
  const path = issue.path.map(String);
  if (issue.code === 'unrecognized_keys')
    return `${quote([...path, issue.keys[0]].join('.'))} is not a known field`;
  const message = issue.message.replace(/^Invalid (input|option): expected/, 'must be');
  return path.length === 0 ? message : `${quote(path.join('.'))} ${message}`;
}
