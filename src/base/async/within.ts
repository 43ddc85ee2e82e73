/** Settles as `work` does, or with undefined if that takes too long. It leaves no timer behind. */
export function within<T>(timeoutMs: number, work: Promise<T>): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, timeoutMs, undefined);
    work.finally(() => clearTimeout(timer)).then(resolve, reject);
  });
}
