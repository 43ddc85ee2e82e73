/** Two ways for the main thread's asynchronous work to wait for other work. */

/** Lets any number of callers wait until a condition holds. */
export class Condition {
  private readonly waiters = new Set<() => void>();

  async until(holds: () => boolean): Promise<void> {
    while (!holds()) await new Promise<void>((resolve) => this.waiters.add(resolve));
  }

  /** Makes all waiters test their conditions again. */
  notify(): void {
    for (const wake of this.waiters) wake();
    this.waiters.clear();
  }
}

/** Runs pieces of work one after another, whether they succeed or not. */
export class Turns {
  private last: Promise<unknown> = Promise.resolve();

  take<T>(work: () => Promise<T>): Promise<T> {
    const result = this.last.then(work);
    this.last = result.catch(() => {});
    return result;
  }
}
