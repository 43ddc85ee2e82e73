// Pinned to 1.5.1, which has no types: the binaries of 1.6.0 crash Node 20 when they are loaded.
declare module 'fs-native-extensions' {
  /** Locks the open file, unless another open file holds a lock, in any process. Shared locks admit each other. */
  export function tryLock(fd: number, options?: { shared: boolean }): boolean;
}
