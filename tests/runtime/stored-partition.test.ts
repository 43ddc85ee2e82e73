import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MillraceError } from '../../src/base/errors.js';
import { SegmentLog } from '../../src/checkpoint/store/segment-log.js';
import { FolderStore } from '../../src/objects/folder.js';
import { StoredPartition } from '../../src/runtime/threading/stored-partition.js';
import { LmdbWriter } from '../../src/state/stores/lmdb/writer.js';
import { blockWrite, temporaryFolder } from '../state/support.js';

/** Five transactions' worth. */
const WRITE = blockWrite(0, 7000, [0, 7000]);

/** By the clock that the partition sees, each transaction takes `transactionMs`. */
async function setUp(transactionMs: number, failsAt = Infinity) {
  const seen = { transactions: -1 };
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => Math.max(seen.transactions, 0) * transactionMs);
  const files = await FolderStore.open(temporaryFolder());
  const log = new SegmentLog({ files, compresses: false }, { step: 'step', from: 0, to: 256 }, []);
  // The first guarded call opens the database.
  const writer = new LmdbWriter(join(temporaryFolder(), 'store'), (write) => {
    if (++seen.transactions === failsAt) throw new Error('no room');
    write();
  });
  const partition = new StoredPartition(log, writer, (cause) => new MillraceError(`Explained: ${cause}`));
  onTestFinished(async () => {
    clock.mockRestore();
    await partition.close();
    await log.close();
  });
  return { partition, seen };
}

test.each([
  [20, [0, 1, 2, 3, 4, 5]],
  [4, [0, 3, 5]],
])('a write of transactions of %i ms lets other work run between its turns', async (transactionMs, expected) => {
  const { partition, seen } = await setUp(transactionMs);
  const written = partition.write(WRITE);
  const glimpses = new Set([0]);
  while (seen.transactions < 5) {
    await setImmediate();
    glimpses.add(Math.max(seen.transactions, 0));
  }
  await written;
  expect([...glimpses]).toEqual(expected);
});

test('calls that follow a write wait for all of it, and keep their order', async () => {
  const { partition, seen } = await setUp(20);
  const calls: string[] = [];
  const note = async (name: string) => void calls.push(`${name} after ${seen.transactions}`);
  void partition.write(WRITE);
  void partition.inLog(() => note('append'));
  void partition.inStore(() => note('root'));
  void partition.inLog(() => note('seal'));
  await partition.caughtUp();
  await setImmediate();
  expect(calls).toEqual(['append after 5', 'root after 5', 'seal after 5']);
});

test('after a write has failed halfway, the store takes no root and the log seals nothing', async () => {
  const { partition } = await setUp(20, 3);
  const results = await Promise.allSettled([
    partition.write(WRITE),
    partition.inStore((writer) => writer.saveRoot('1', Float64Array.of(1))),
    partition.inLog((log) => log.seal(false)),
  ]);
  expect(results.map((result) => result.status === 'rejected' && result.reason.message)).toEqual(
    Array(3).fill('Explained: Error: no room'),
  );
});

test('closing gives up the rest of a write, and the seal behind it', async () => {
  const { partition, seen } = await setUp(20);
  const results = Promise.allSettled([partition.write(WRITE), partition.inLog((log) => log.seal(false))]);
  while (seen.transactions < 2) await setImmediate();
  await partition.close();
  expect((await results).map(({ status }) => status)).toEqual(['rejected', 'rejected']);
  expect(seen.transactions).toBe(2);
});
