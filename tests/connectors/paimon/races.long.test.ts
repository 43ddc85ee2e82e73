/** Processes commit to one table at once. Each race goes on until its conflicts have been seen. */
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { Child, folderWith, lines, MAIN } from '../../harness/child.js';
import { total } from '../../runtime/jobs-on-threads/model.js';
import { Follower, snapshotIdsIn } from './follower.js';
import { entryOf } from './jobs/killed-input.js';
import { type Options, racedTable } from './jobs/racing-tables.js';
import { all, HandSink, newPath, rowsOf, sorted, writeTo } from './support.js';

const JOB = fileURLToPath(new URL('jobs/racing.ts', import.meta.url));
const SHORT_MEMORY = { 'snapshot.num-retained.min': 3, 'snapshot.num-retained.max': 3 };

class Race {
  readonly cwd = folderWith();
  readonly path = join(this.cwd, 'table');
  readonly table;
  private readonly jobs: Child[] = [];

  constructor(private readonly options: Options) {
    this.table = racedTable(this.path, options);
  }

  /** It may not restart, so a lost race must not fail it. */
  launch(workers: number, options: Options = {}, ...more: string[]): Child {
    const flags = ['--dir', `state-${this.jobs.length}`, '--workers', `${workers}`, '--checkpoint', '10ms', ...more];
    const command = [process.execPath, MAIN, 'run', JOB, ...flags, '--restarts', '0', '--json'];
    this.jobs.push(new Child(this.cwd, command, { TABLE_OPTIONS: JSON.stringify({ ...this.options, ...options }) }));
    return this.jobs.at(-1)!;
  }

  /** The next to be launched resumes it. */
  async killLast(): Promise<void> {
    const job = this.jobs.pop()!;
    job.process.kill('SIGKILL');
    await job.ended;
  }

  async repeat(step: () => Promise<unknown>, isEnough: () => boolean | Promise<boolean>): Promise<void> {
    while (!(await isEnough())) {
      for (const { process, stderr } of this.jobs) expect(process.exitCode ?? process.signalCode, stderr).toBeNull();
      await step();
      await setTimeout(10);
    }
  }

  /** Returns how many records each job has read. */
  async stop(): Promise<number[]> {
    for (const { process } of this.jobs) process.kill('SIGTERM');
    const ends = await Promise.all(this.jobs.map(({ ended }) => ended));
    return ends.map(({ stderr }) => {
      expect(stderr).toContain('"state":"stopped"');
      return JSON.parse(lines(stderr).at(-1)!).recordsIn;
    });
  }

  snapshots(): { id: number; commitUser: string; commitKind: string }[] {
    const textOf = (id: number): string => readFileSync(join(this.path, `snapshot/snapshot-${id}`), 'utf8');
    return snapshotIdsIn(this.path).map((id) => JSON.parse(textOf(id)));
  }
}

function times(job: Child, loss: string): number {
  return lines(job.stdout).filter((line) => line === loss).length;
}

/** Of jobs that have read so many records each. A key's records count from `firstOf` it. */
function modelOf(records: readonly number[], firstOf: (key: number) => number = () => 0): object[] {
  const rows = new Map();
  for (const end of records) {
    for (let id = 0; id < end; id++) {
      const { key, value } = entryOf(id);
      if (id < firstOf(key)) continue;
      const { n = 0, total: sum = 0, last = 0 } = rows.get(key) ?? {};
      rows.set(key, { half: key % 2, key, n: n + 1, total: sum + value, last: Math.max(last, id) });
    }
  }
  expect(rows.size).toBeGreaterThan(0);
  return sorted([...rows.values()]);
}

test.each(['none', 'lookup'])(
  'two jobs that add to the same keys, and a third hand that compacts and expires, leave exact sums: changelog %s',
  async (producer) => {
    const race = new Race({ ...SHORT_MEMORY, 'changelog-producer': producer });
    const { table } = race;
    await table.create();
    const follower = producer === 'lookup' ? new Follower(table, race.path) : undefined;
    const jobs = [race.launch(1), race.launch(2)];
    let [compacted, expired, rounds] = [0, 0, 0];
    await race.repeat(
      async () => {
        compacted += await table.compact({ full: ++rounds % 4 === 0 });
        await follower?.catchUp();
        expired += (await table.expire()).snapshots;
      },
      () =>
        compacted > 0 &&
        expired >= 20 &&
        jobs.every(
          (job) => times(job, 'writer lost a commit') > 0 && times(job, 'writer was overtaken in a bucket') > 0,
        ) &&
        jobs.some((job) => times(job, 'compaction was dropped') > 0),
    );
    const model = modelOf(await race.stop());
    expect(await rowsOf(table)).toEqual(model);
    await follower?.catchUp();
    if (follower) expect(sorted([...follower.rows.values()])).toEqual(model);
    await table.compact({ full: true });
    await follower?.catchUp();
    await table.expire({ orphans: '0ms' });
    expect(await rowsOf(table)).toEqual(model);
  },
);

test('a job that is killed in its races with another, which expires its snapshots, adds each record once', async () => {
  const race = new Race(SHORT_MEMORY);
  const { table } = race;
  await table.create();
  race.launch(1);
  for (let life = 0; ; life++) {
    const job = race.launch(1 + (life % 2), {}, '--checkpoint-alignment', 'unaligned');
    await race.repeat(
      () => table.expire(),
      () => times(job, 'writer was overtaken in a bucket') > 0,
    );
    if (life === 2) break;
    await race.killLast();
  }
  const [steady] = await race.stop();
  const rows = await all<{ n: number }>(table.read());
  expect(sorted(rows)).toEqual(modelOf([steady!, total(rows.map(({ n }) => n)) - steady!]));
});

test('a write-only job leaves compaction, and so the changelog, to a compactor beside it', async () => {
  const race = new Race({ 'changelog-producer': 'lookup' });
  const { table } = race;
  await table.create();
  const follower = new Follower(table, race.path);
  const job = race.launch(2, { 'write-only': true });
  const compactions = () => race.snapshots().filter(({ commitKind }) => commitKind === 'COMPACT').length;
  await race.repeat(
    () => follower.catchUp(),
    () => race.snapshots().length >= 6,
  );
  expect([compactions(), follower.rows.size]).toEqual([0, 0]);

  await race.repeat(
    () => table.compact(),
    () => compactions() >= 3 && times(job, 'writer lost a commit') > 0,
  );
  const model = modelOf(await race.stop());
  expect(await rowsOf(table)).toEqual(model);
  await table.compact();
  await follower.catchUp();
  expect(sorted([...follower.rows.values()])).toEqual(model);
});

test.each(['none', 'lookup'])(
  'keys and a partition that are deleted while a job writes keep just the records committed since: changelog %s',
  async (producer) => {
    const race = new Race({ 'aggregation.remove-record-on-delete': true, 'changelog-producer': producer });
    const { table } = race;
    await table.create();
    const job = race.launch(2);
    const deletes: ((key: number) => boolean)[] = [];
    const untilThere = (keys: readonly number[]) =>
      race.repeat(
        async () => {},
        async () =>
          (await all<{ key: number }>(table.read())).filter(({ key }) => keys.includes(key)).length === keys.length,
      );
    await race.repeat(
      async () => {
        const keys = [0, 1, 2, 3, 4, 5].map((i) => (deletes.length * 6 + i) % 200);
        await untilThere(keys);
        expect(await table.delete({ key: keys })).toBe(keys.length);
        deletes.push((key) => keys.includes(key));
      },
      () => deletes.length >= 3 && times(job, 'writer was overtaken in a bucket') > 0,
    );
    const follower = producer === 'lookup' ? new Follower(table, race.path) : undefined;
    await follower?.catchUp();
    expect(await table.delete({ half: 1 })).toBeGreaterThan(0);
    deletes.push((key) => key % 2 === 1);
    await untilThere([1, 3, 5]);
    const records = await race.stop();

    // A delete takes what the job's last commit before it had brought the table to.
    const cuts: number[] = [];
    let committed = 0;
    for (const { id, commitUser, commitKind } of race.snapshots()) {
      if (commitKind === 'COMPACT') continue;
      if (commitUser !== 'millrace-upkeep') committed = id;
      else
        cuts.push(
          1 + Math.max(...(await all<{ last: number }>(table.read({ snapshot: committed }))).map(({ last }) => last)),
        );
    }
    expect(cuts).toHaveLength(deletes.length);
    const model = modelOf(records, (key) => cuts[deletes.findLastIndex((takes) => takes(key))] ?? 0);
    expect(await rowsOf(table)).toEqual(model);
    await table.compact({ full: true });
    expect(await rowsOf(table)).toEqual(model);
  },
);

const ONE = { half: 0, key: 0, n: 1 };

async function countIn(table): Promise<unknown[]> {
  return (await rowsOf(table)).map(({ n }) => n);
}

test.each([0, 1])(
  'a commit that was cut off before its receipt is not repeated once others have expired it: overtaken %i times',
  async (overtaken) => {
    const path = newPath();
    const table = racedTable(path, { ...SHORT_MEMORY, 'write-only': true });
    const sink = new HandSink(table);
    const prepared = await sink.prepare([ONE]);
    if (overtaken) await writeTo(table, [ONE]);
    rmSync(join(path, 'millrace'), { recursive: true, force: true });
    writeFileSync(join(path, 'millrace'), 'in the way of receipts');
    await expect(sink.commit(prepared)).rejects.toThrow('millrace/millrace-run1');
    rmSync(join(path, 'millrace'));

    await table.compact({ full: true });
    await writeTo(table, [ONE]);
    await table.compact({ full: true });
    await writeTo(table, [ONE], [ONE], [ONE]);
    expect((await table.expire()).snapshots).toBeGreaterThan(2);
    await new HandSink(table).commit(prepared);
    expect(await countIn(table)).toEqual([5 + overtaken]);
  },
);

test("a job commits its checkpoint's output though another's expiry was cut off while it was down", async () => {
  const path = newPath();
  const table = racedTable(path, { ...SHORT_MEMORY, 'write-only': true });
  const prepared = await new HandSink(table).prepare([ONE]);
  await writeTo(table, [ONE], [ONE], [ONE], [ONE], [ONE]);
  const second = readFileSync(join(path, 'snapshot/snapshot-2'));
  await table.expire();
  writeFileSync(join(path, 'snapshot/snapshot-2'), second);
  rmSync(join(path, 'snapshot/EARLIEST'));

  await new HandSink(table).commit(prepared);
  expect(await countIn(table)).toEqual([6]);
});
