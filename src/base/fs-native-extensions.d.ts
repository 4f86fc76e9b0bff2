// The package is held at 1.5.1, which has no types: 1.6.0 crashes Node 20 as it loads.
declare module 'fs-native-extensions' {
  /** Takes an exclusive lock, held until the descriptor closes. Returns false if the file is already locked. */
  export function tryLock(fd: number): boolean;
}
