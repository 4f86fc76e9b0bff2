// The package is held at 1.5.1, which has no types: 1.6.0 crashes Node 20 as it loads.
declare module 'fs-native-extensions' {
  /** Takes an exclusive lock, which ends with the descriptor or the process. False if another holds it. */
  export function tryLock(fd: number): boolean;
}
