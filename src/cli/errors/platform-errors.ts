import { messageOf } from '../../base/errors.js';

/** The error codes with which the lock library's loader, or Node, reports that no native binary runs on this system. */
const NO_BINARY_CODES: readonly unknown[] = ['ADDON_NOT_FOUND', 'CANNOT_LOAD', 'ERR_DLOPEN_FAILED'];
/** lmdb's loader sets no error code, so its message is matched. */
const NO_LMDB_BINARY = 'No native build was found';

/** Returns the cause and the remedy, if the error means that this machine cannot load or run the program. */
export function explainPlatformError(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  const code = 'code' in error ? error.code : undefined;
  if (code === 'EMFILE') return 'The limit on open files (ulimit -n) is too low. Raise it.';
  const isLmdb = error.message.startsWith(NO_LMDB_BINARY);
  if (!isLmdb && !NO_BINARY_CODES.includes(code)) return undefined;
  const platform = `${process.platform} on ${process.arch}`;
  const cause =
    code === 'ADDON_NOT_FOUND'
      ? `The file lock library, fs-native-extensions, has no build for this system (${platform}).`
      : isLmdb
        ? `The storage library, lmdb, has no build installed for this system (${platform}). ` +
          'npm installs it as an optional dependency.'
        : `A native library does not load on this system (${platform}): ${messageOf(error.cause ?? error)}.`;
  return (
    `${cause} ebbstore needs x64 or arm64, and on Linux glibc, which Alpine and other musl systems lack. ` +
    "Use a Debian-based image, such as that of ebbstore's Dockerfile."
  );
}
