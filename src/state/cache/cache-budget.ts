interface CacheUser {
  readonly sizeBytes: number;
}

/** The cache memory of one worker. Each partition on it may take an equal share, and whatever the others leave. */
export class CacheBudget {
  private readonly users: CacheUser[] = [];

  constructor(private readonly limitBytes: number) {}

  share(user: CacheUser): void {
    this.users.push(user);
  }

  get fairShareBytes(): number {
    return this.limitBytes / this.users.length;
  }

  allowanceOf(user: CacheUser): number {
    let leftBytes = this.limitBytes;
    for (const other of this.users) if (other !== user) leftBytes -= other.sizeBytes;
    return Math.max(this.fairShareBytes, leftBytes);
  }
}
