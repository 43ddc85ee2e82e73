/** What the tests of kills and races see of a table in a folder. */
import { mkdirSync, readdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { all } from './support.js';

export function snapshotIdsIn(path: string): number[] {
  mkdirSync(join(path, 'snapshot'), { recursive: true });
  const names = readdirSync(join(path, 'snapshot')).filter((name) => name.startsWith('snapshot-'));
  return names.map((name) => Number(name.split('-')[1])).sort((a, b) => a - b);
}

/** Folds a table's changelog, piece by piece. Its saved position keeps expiry from what it has yet to read. */
export class Follower {
  readonly rows = new Map<number, object>();
  private snapshot = 0;

  constructor(
    private readonly table,
    private readonly path: string,
  ) {
    mkdirSync(join(path, 'consumer'), { recursive: true });
    this.savePosition();
  }

  /** A retraction must be of the very row that is held, and an insertion of a key that has none. */
  async catchUp(): Promise<void> {
    const { rows, snapshot } = this;
    const until = snapshotIdsIn(this.path).at(-1) ?? 0;
    const changes = this.table.read({ follow: true, snapshot, until });
    for (const { _kind, _snapshot, ...row } of await all<{ _kind: string; _snapshot: number; key: number }>(changes)) {
      if (_snapshot === snapshot) continue;
      expect(rows.get(row.key)).toEqual(_kind.startsWith('-') ? row : undefined);
      if (_kind.startsWith('-')) rows.delete(row.key);
      else rows.set(row.key, row);
    }
    this.snapshot = until;
    this.savePosition();
  }

  private savePosition(): void {
    const draft = join(this.path, 'consumer/draft');
    writeFileSync(draft, JSON.stringify({ nextSnapshot: this.snapshot }));
    renameSync(draft, join(this.path, 'consumer/consumer-test'));
  }
}
