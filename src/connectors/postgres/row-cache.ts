/** About what an entry takes besides its key and its value. */
const ENTRY_BYTES = 160;

interface Entry<Value> {
  readonly value: Value;
  readonly sizeBytes: number;
  readonly expiresAt: number;
}

/**
 * A cache that is bounded in bytes and in age. It has two generations, and drops the older when the newer is full. An
 * entry that is used moves to the newer one.
 */
export class RowCache<Value> {
  private newer = new Map<string, Entry<Value>>();
  private older = new Map<string, Entry<Value>>();
  private newerBytes = 0;

  constructor(
    private readonly limitBytes: number,
    private readonly lifeMs: number,
  ) {}

  get(key: string): Value | undefined {
    const recent = this.newer.get(key);
    const entry = recent ?? this.older.get(key);
    if (entry === undefined || entry.expiresAt <= performance.now()) return undefined;
    if (recent === undefined) this.add(key, entry);
    return entry.value;
  }

  /** `readAt` is a time of `performance.now()`, from which the entry's age counts. */
  set(key: string, value: Value, valueBytes: number, readAt: number): void {
    const sizeBytes = ENTRY_BYTES + 2 * key.length + valueBytes;
    if (this.lifeMs === 0 || sizeBytes > this.limitBytes / 2) return;
    this.add(key, { value, sizeBytes, expiresAt: readAt + this.lifeMs });
  }

  private add(key: string, entry: Entry<Value>): void {
    this.newerBytes += entry.sizeBytes - (this.newer.get(key)?.sizeBytes ?? 0);
    if (this.newerBytes > this.limitBytes / 2) {
      [this.older, this.newer] = [this.newer, new Map()];
      this.newerBytes = entry.sizeBytes;
    }
    this.newer.set(key, entry);
  }
}
