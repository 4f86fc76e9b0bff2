import type { StatusObject } from '@grpc/grpc-js';
import { codeName, EbbError } from '../errors.js';
import { Reader } from '../wire/reader.js';

const ERROR_INFO = 'type.googleapis.com/google.rpc.ErrorInfo';

/** A status without ErrorInfo, such as a lost connection's, has its code's name as its reason. */
export function errorOfStatus({ code, details, metadata: trailers }: StatusObject): EbbError {
  const info = errorInfoIn(trailers.get('grpc-status-details-bin')[0]);
  const metadata: [string, string][] = [];
  let reason: string = codeName(code);
  for (let field = info?.next(); info && field; field = info.next()) {
    if (field === 1) reason = info.text();
    else if (field === 3) metadata.push([textIn(info, 1), textIn(info, 2)]);
  }
  return new EbbError(codeName(code), reason, details, { metadata: Object.fromEntries(metadata) });
}

function errorInfoIn(richStatus: string | Buffer | undefined): Reader | undefined {
  if (!Buffer.isBuffer(richStatus)) return undefined;
  for (const status = new Reader(richStatus); status.find(3); ) {
    const detail = status.message();
    if (textIn(status, 1) === ERROR_INFO && detail.find(2)) return detail.message();
  }
  return undefined;
}

function textIn(at: Reader, field: number): string {
  const message = at.message();
  return message.find(field) ? message.text() : '';
}
