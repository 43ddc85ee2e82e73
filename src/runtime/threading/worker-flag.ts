/** The flag is a global, so that a second copy of the package in the same thread sees it too. */
const FLAG = Symbol.for('millrace.worker');

export function markWorkerThread(): void {
  Reflect.set(globalThis, FLAG, true);
}

export function isWorkerThread(): boolean {
  return FLAG in globalThis;
}
