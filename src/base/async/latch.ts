/** Something that happens once. Unlike a promise, it keeps nothing of a caller that has given up waiting. */
export class Latch {
  private isOpen = false;
  private readonly waiting = new Set<() => void>();

  open(): void {
    this.isOpen = true;
    for (const release of this.waiting) release();
  }

  /** Resolves once it is open, or after `timeoutMs`. The wait does not keep the process alive. */
  wait(timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      if (this.isOpen) return resolve();
      const release = (): void => {
        clearTimeout(timer);
        this.waiting.delete(release);
        resolve();
      };
      const timer = setTimeout(release, timeoutMs).unref();
      this.waiting.add(release);
    });
  }
}
