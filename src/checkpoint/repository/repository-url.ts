import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { quote } from '../../base/errors.js';
import { pathProblem } from '../../base/typed-paths.js';
import { FileRepository } from './file-repository.js';
import type { Repository } from './repository.js';

const S3_URL = /^s3:\/\/([\w.-]+)(?:\/+([^?]*?))?\/*(?:\?(.*))?$/;

/** Parses `file:PATH`, or `s3://BUCKET/PREFIX` with `endpoint` and `region` as optional parameters. */
export async function repositoryAt(url: string): Promise<Repository> {
  const problem = pathProblem(/^(?:file:(?:\/\/)?|s3:\/\/)(.*)/s.exec(url)?.[1] ?? '');
  if (problem) throw new Error(`The checkpoint repository's path ${problem}.`);
  if (url.startsWith('file://')) return new FileRepository(pathOfFileUrl(url));
  if (/^file:./.test(url)) return new FileRepository(resolve(url.slice('file:'.length)));

  const [, bucket, path, query] = S3_URL.exec(url) ?? [];
  // The URL is not echoed, since a malformed one may hold credentials.
  if (!bucket)
    throw new Error('A checkpoint repository is file:PATH or s3://BUCKET/PREFIX, with no credentials in it.');
  const { endpoint, region, ...others } = Object.fromEntries(new URLSearchParams(query));
  const [unknown] = Object.keys(others);
  if (unknown)
    throw new Error(`An s3: repository takes the parameters endpoint and region, not ${quote(unknown)}.`);
  // An unset variable in a script must not send the checkpoints to the default endpoint.
  if (endpoint === '' || region === '')
    throw new Error("An s3: repository's endpoint or region is empty. Give it, or leave the parameter out.");
  // Imported only when needed, since the AWS SDK takes a good part of a second to load.
  const { S3Repository } = await import('./s3-repository.js');
  return new S3Repository({ bucket, prefix: path ? `${path}/` : '', endpoint, region });
}

function pathOfFileUrl(url: string): string {
  if (/^file:\/\/(localhost)?\/[^?#]*$/.test(url)) return fileURLToPath(url);
  throw new Error('A file URL starts with file:/// and holds no ? or #. Write file:PATH for any other path.');
}
