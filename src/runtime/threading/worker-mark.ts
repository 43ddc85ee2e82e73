/** On a global, so that a second copy of the package in the same thread sees it too. */
const MARK = Symbol.for('millrace.worker');

export function markWorkerThread(): void {
  Reflect.set(globalThis, MARK, true);
}

export function isWorkerThread(): boolean {
  return MARK in globalThis;
}
