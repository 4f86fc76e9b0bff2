/** Up to this length, a loop is quicker than a call into Node. */
const SHORT_BYTES = 64;

export function copyBytes(from: Buffer, start: number, end: number, to: Buffer, at: number): void {
  if (end - start > SHORT_BYTES) from.copy(to, at, start, end);
  else for (let index = start; index < end; index++) to[at + index - start] = from[index] as number;
}
