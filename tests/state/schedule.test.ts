import { describe, expect, it } from 'vitest';
import { SegmentLog } from '../../src/checkpoint/store/segment-log.js';
import { KEY_GROUPS } from '../../src/data/stored/key.js';
import { FolderStore } from '../../src/objects/folder.js';
import { Cleaner } from '../../src/state/timers/cleaner.js';
import { Schedule } from '../../src/state/timers/schedule.js';
import { keyOf, nameOf, seeded, TestPartition, temporaryFolder } from './support.js';

const KEYS = 300;
const DAY_MS = 86_400_000;

describe.each([
  ['in the cache', 400_000],
  ['spilled', 8000],
])('with its buckets %s', (_, cacheBytes) => {
  it.each(['deleted', 'erased', 'moved earlier'])('a schedule keeps no timers of what is %s', async (change) => {
    const groups = { from: 0, to: KEY_GROUPS };
    const files = await FolderStore.open(temporaryFolder());
    const changeLog = new SegmentLog({ files, compresses: false }, { step: 'step', ...groups }, []);
    const partition = await TestPartition.open({ changeLog, groups, cacheBytes, states: ['timers'] });
    const table = partition.table(['timers', 0]);
    const schedule = new Schedule('event', partition.state);
    const fired: [string, number][] = [];
    const setInternalTimer = schedule.register(table, 0, (key, _row, dueAt) => fired.push([nameOf(key), dueAt]));

    const random = seeded(1);
    const expected = new Map<string, number>();
    for (let round = 20; round > 0; round--) {
      for (let n = 0; n < KEYS; n++) {
        const key = keyOf(n);
        if (change === 'erased') table.erase(key);
        if (change === 'deleted' && table.find(key) >= 0) table.delete(table.find(key));
        const isNew = table.find(key) < 0;
        const row = table.findOrCreate(key);
        if (isNew) table.setColumn(row, 0, Number.NaN);
        expected.set(nameOf(key), round * DAY_MS + random(1000) * KEYS + n);
        setInternalTimer(key, row, expected.get(nameOf(key))!);
      }
      await partition.checkpoint();
    }
    expect(partition.storeWrites > 0).toBe(cacheBytes === 8000);
    expect(partition.state.count('index')).toBeLessThanOrEqual(KEYS);

    while (!schedule.run(Infinity, { blocked: false, hash: 0 }));
    expect(fired).toEqual([...expected].sort((a, b) => a[1] - b[1]));
    await changeLog.close();
  });
});

it('a cleaner without a TTL keeps few expired rows, looks at each row a few times, and leaves none at the end', async () => {
  const groups = { from: 0, to: KEY_GROUPS };
  const files = await FolderStore.open(temporaryFolder());
  const changeLog = new SegmentLog({ files, compresses: false }, { step: 'step', ...groups }, []);
  const partition = await TestPartition.open({ changeLog, groups, cacheBytes: 2 ** 30, states: ['rows'] });
  const table = partition.table(['rows', 0]);
  const cleaner = new Cleaner(partition.state);
  const setDeadline = cleaner.deadlinesOf().register(table, 0, (_key, row) => table.delete(row));
  let [most, walks] = [0, 0];
  for (let now = 0; now < 20_000; now++) {
    const row = table.create(keyOf(now));
    table.setColumn(row, 0, Number.NaN);
    setDeadline(keyOf(now), row, now === 5 ? DAY_MS : now + 1000);
    while (cleaner.step(now)) walks++;
    most = Math.max(most, table.entries);
  }
  expect([most <= 2010, walks <= 25]).toEqual([true, true]);
  // The outlier goes, and a trickle of writes must not keep the rest.
  table.delete(table.find(keyOf(5)));
  for (let now = 20_000; now < 200_000; now += 100) {
    const row = table.create(keyOf(now));
    table.setColumn(row, 0, Number.NaN);
    setDeadline(keyOf(now), row, now + 1000);
    while (cleaner.step(now));
    if (now === 110_000) expect(table.entries).toBeLessThan(25);
  }
  while (cleaner.step(DAY_MS));
  expect(table.entries).toBe(0);
});
