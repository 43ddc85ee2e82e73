// Pinned to 1.5.1, which has no types: the binaries of 1.6.0 crash Node 20 when they are loaded.
declare module 'fs-native-extensions' {
  /** Takes an exclusive lock on the open file, unless another open file holds one, in any process. */
  export function tryLock(fd: number): boolean;
}
