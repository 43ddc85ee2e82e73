interface CacheUser {
  readonly sizeBytes: number;
}

/** The cache memory of one worker. Each partition on it may take an equal share, and whatever the others leave. */
export class CacheBudget {
  private readonly users: CacheUser[] = [];

  constructor(readonly limitBytes: number) {}

  share(user: CacheUser): void {
    this.users.push(user);
  }

  get fairShareBytes(): number {
    return this.limitBytes / this.users.length;
  }

  get freeBytes(): number {
    return Math.max(this.limitBytes - this.users.reduce((sum, user) => sum + user.sizeBytes, 0), 0);
  }

  allowanceOf(user: CacheUser): number {
    let leftBytes = this.limitBytes;
    for (const other of this.users) if (other !== user) leftBytes -= other.sizeBytes;
    return Math.max(this.fairShareBytes, leftBytes);
  }
}
