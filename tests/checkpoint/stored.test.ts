/** `stored/` holds what released versions wrote. Never rewrite it: a new format gets a folder beside the old. */
import { cpSync } from 'node:fs';
import { expect, it } from 'vitest';
import type { CheckpointRepository } from '../../src/checkpoint/store/repository.js';
import { segmentsFor, snapshotOf } from '../../src/checkpoint/stored/snapshot.js';
import { groupsOf } from '../../src/data/stored/key.js';
import { FolderStore } from '../../src/objects/folder.js';
import { type TableName, TestPartition, temporaryFolder } from '../state/support.js';
import { openRepository } from './support.js';

async function openCopy(): Promise<CheckpointRepository> {
  const folder = temporaryFolder();
  cpSync(new URL('stored/version-1', import.meta.url), folder, { recursive: true });
  return openRepository(await FolderStore.open(folder), 'unused');
}

it('reads the manifest of version 1', async () => {
  const watermark = 1_700_000_040_999;
  const parts = [{ from: 0, to: 256, start: watermark, end: watermark }];
  expect((await openCopy()).latest).toMatchObject({
    checkpoint: 2,
    run: 'lp2k3x00a1b2c3',
    isFinished: false,
    steps: [
      {
        kind: 'source',
        id: 'orders',
        watermark,
        splits: [
          { name: 'a.csv', position: { offset: 120, line: 5 }, watermark: 1_700_000_000_000, isDone: true },
          { name: 'b.csv', position: 64, watermark, isDone: false },
          { name: 'c.csv', position: undefined, watermark: -Infinity, isDone: false },
        ],
      },
      {
        kind: 'keyed',
        id: 'users',
        signature: 'keyBy("user") process',
        slots: ['value total', 'value profile'],
      },
      { kind: 'input', id: 'users', parts },
      {
        kind: 'keyed',
        id: 'minutes',
        signature: 'keyBy("country","shop") tumbling(60000ms, offset 0ms) {"n": count}',
        slots: ['#windows'],
      },
      { kind: 'input', id: 'minutes', parts },
      { kind: 'sink', id: 'out', prepared: [{ dir: 'out', hidden: '.rows.pending', name: 'rows.jsonl' }] },
    ],
  });
});

it.each([
  [1, 2 ** 30],
  [3, 1],
])('restores the state of version 1 into %i partitions with caches of %i bytes', async (partitions, cacheBytes) => {
  const repository = await openCopy();
  async function contents(step: string, tables: TableName[]): Promise<Record<string, unknown>[]> {
    const { slots, segments } = snapshotOf(repository.latest.steps, 'keyed', step)!;
    const found = tables.map(() => ({}));
    for (let number = 0; number < partitions; number++) {
      const groups = groupsOf(number, partitions);
      const changeLog = repository.openLog({ step, ...groups }, segmentsFor(segments, groups));
      const partition = await TestPartition.open({ changeLog, groups, cacheBytes, slots, states: slots.toReversed() });
      for (const [i, table] of tables.entries())
        Object.assign(found[i]!, Object.fromEntries(await partition.drain(table)));
    }
    return found;
  }

  // The first segment also holds the key 'deleted', and an older total for 'ada'.
  expect(
    await contents('users', [
      ['value total', 0],
      ['value profile', 0],
    ]),
  ).toStrictEqual([
    { '"ada"': 1.5, 7: -0, '7n': 2.5, true: 5, 0.5: 6 },
    { '"東京"': { tags: new Set(['a']), since: new Date(1_700_000_000_000), big: 2n ** 70n }, '"ada"': { zero: -0 } },
  ]);
  // The first segment holds both windows, and the second drops the earlier.
  expect(
    await contents('minutes', [
      ['#windows', 1_699_999_980_000],
      ['#windows', 1_700_000_040_000],
    ]),
  ).toStrictEqual([{}, { '"NL",1': 2, '"JP",2': 1 }]);
});
