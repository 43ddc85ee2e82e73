import { expect, it, onTestFinished, vi } from 'vitest';
import { SegmentLog } from '../../src/checkpoint/store/segment-log.js';
import { KEY_GROUPS } from '../../src/data/stored/key.js';
import { StateTable } from '../../src/state/cache/state-table.js';
import { MemoryFiles } from '../../src/testing/memory-storage.js';
import { keyOf, type TableName, TestPartition } from './support.js';

const CACHE_BYTES = 2 ** 20;
const KEYS = 15_000;
const TABLES: TableName[] = [0, 1, 2].map((namespace) => ['value', namespace]);

function openPartition(otherPartitions = 0): Promise<TestPartition> {
  const groups = { from: 0, to: KEY_GROUPS };
  const files = new MemoryFiles(new Map(), async () => {});
  const changeLog = new SegmentLog({ files, compresses: false }, { step: 'step', ...groups }, []);
  return TestPartition.open({ changeLog, groups, cacheBytes: CACHE_BYTES, states: ['value'], otherPartitions });
}

it.each([0, 3])(
  'a table that replaces its rows stays cached once it has been full, beside %i idle steps',
  async (idle) => {
    const partition = await openPartition(idle);
    const [name] = TABLES as [TableName];
    let keys = 0;
    for (; !partition.table(name).spilled; await partition.unblock()) partition.value(name, keyOf(keys++)).set(0);
    // As during a capture, nothing is evicted.
    while (!partition.state.isFull) partition.value(name, keyOf(keys++)).set(0);
    const fullRows = partition.table(name).rows.size;
    let leastRows = fullRows;
    for (let n = keys; n < keys * 2; n++) {
      partition.value(name, keyOf(n)).set(0);
      if (n % 8 === 0) await partition.unblock();
      leastRows = Math.min(leastRows, partition.table(name).rows.size);
    }
    expect(leastRows / fullRows).toBeGreaterThan(0.6);
  },
);

it('free rows and the copy of a table stay within a quarter of the cache, as one table after another takes it', async () => {
  const partition = await openPartition();
  const heldBytes = () =>
    TABLES.reduce((sum, name) => sum + partition.table(name).rows.spareBytes, partition.state.cachedBytes);
  const peaks = [0];
  const { shrink } = StateTable.prototype;
  const spy = vi.spyOn(StateTable.prototype, 'shrink').mockImplementation(function (this: StateTable) {
    peaks.push(heldBytes() + this.rows.sizeBytes);
    shrink.call(this);
  });
  onTestFinished(() => spy.mockRestore());

  const isKept = (n: number) => n % 5 < 3;
  for (const table of TABLES) {
    for (let n = 0; n < KEYS * 2; n++) {
      if (n < KEYS) partition.value(table, keyOf(n)).set(n);
      else if (!isKept(n)) partition.value(table, keyOf(n - KEYS)).clear();
      if (n % 8 === 0) await partition.unblock();
      peaks[0] = Math.max(peaks[0]!, heldBytes());
    }
  }
  expect(Math.max(...peaks) / CACHE_BYTES).toBeLessThan(1.25);
  const expected = Array.from({ length: KEYS }, (_, n) => (isKept(n) ? n : undefined));
  for (const table of TABLES) expect(expected.map((_, n) => partition.value(table, keyOf(n)).get())).toEqual(expected);
});
