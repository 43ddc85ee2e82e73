/** A real process is killed in the midst of its writes, commits, compactions and expiry. MILLRACE_KILLS and MILLRACE_SEED choose the kills. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { Child, folderWith, lines, MAIN } from '../../harness/child.js';
import { seeded, total } from '../../runtime/jobs-on-threads/model.js';
import { Follower } from './follower.js';
import { countsOf, latestOf, sumsOf } from './jobs/killed-input.js';
import { type Aim, MOMENTS } from './jobs/killed-moments.js';
import { tablesIn } from './jobs/killed-tables.js';
import { expectSoundIndex, range } from './kinds/support.js';
import { all, filesIn, rowsOf, sorted } from './support.js';

/** One round has each moment on each side, and three have it in each table. */
const ROUND = 2 * Object.keys(MOMENTS).length;
const KILLS = Math.max(Number(process.env.MILLRACE_KILLS ?? 0), ROUND);
const SEED = Number(process.env.MILLRACE_SEED ?? 1);
const JOB = fileURLToPath(new URL('jobs/killed.ts', import.meta.url));

/** Rounds of every moment on each side, shuffled. The first goes in order, so that there is soon something to expire. */
function aimsOf(random: (bound: number) => number): Aim[] {
  const aims: Aim[] = [];
  for (let turn = 0; aims.length < KILLS; turn++) {
    const round = Object.entries(MOMENTS).flatMap(([moment, { tables }]) =>
      ['before', 'after'].map(
        (side) => ({ moment, side, table: tables[turn % tables.length], nth: 1 + random(2) }) as Aim,
      ),
    );
    while (round.length > 0) aims.push(...round.splice(turn === 0 ? 0 : random(round.length), 1));
  }
  return aims.slice(0, KILLS);
}

function launch(cwd: string, workers: number, checkpointMs: number, aim?: Aim): Child {
  // With no restarts, no failure goes unseen.
  const flags = ['--dir', 'state', '--workers', `${workers}`, '--checkpoint', `${checkpointMs}ms`, '--restarts', '0'];
  return new Child(cwd, [process.execPath, MAIN, 'run', JOB, ...flags], { KILL_AT: aim && JSON.stringify(aim) });
}

function release(child: Child): Child['ended'] {
  child.process.stdin.end();
  return child.ended;
}

/** Each table must be just what some first records of the input make. Returns how many those are. */
async function expectPrefixes(tables: ReturnType<typeof tablesIn>, when: string): Promise<number[]> {
  const [sums, latest, kept, dynamic, log] = await Promise.all([
    all(tables.sums.read()),
    all(tables.latest.read()),
    all(tables.kept.read()),
    all(tables.dynamic.read()),
    all(tables.log.read()),
  ]);
  const counted = (rows: { n: number }[]): number => total(rows.map(({ n }) => n));
  const reached = Math.max(0, ...latest.map(({ id }) => id + 1));
  expect(sorted(sums), `sums ${when}`).toEqual(sorted(sumsOf(counted(sums))));
  expect(sorted(latest), `latest ${when}`).toEqual(sorted(latestOf(reached)));
  expect(sorted(kept), `kept ${when}`).toEqual(sorted(sumsOf(counted(kept))));
  expect(sorted(dynamic), `dynamic ${when}`).toEqual(sorted(countsOf(counted(dynamic))));
  expect(
    log.map(({ id }) => id).sort((a, b) => a - b),
    `log ${when}`,
  ).toEqual(range(0, log.length));
  return [counted(sums), reached, counted(kept), counted(dynamic), log.length];
}

test(`after ${KILLS} kills during write, commit, compaction and expiry, the tables are exact`, {
  timeout: 900_000,
}, async () => {
  const random = seeded(SEED);
  const cwd = folderWith();
  const root = join(cwd, 'tables');
  const tables = tablesIn(root);
  for (const table of Object.values(tables)) await table.create();
  const follower = new Follower(tables.sums, join(root, 'sums'));
  const aims = aimsOf(random);
  const workers = [...aims.map((_, i) => (i % 16 === 15 ? 3 : random(4) === 0 ? 2 : 1)), 2];
  const prepare = (i: number): Child => launch(cwd, workers[i]!, 5 + random(30), aims[i]);
  let next = prepare(0);

  const struck = new Set<string>();
  let reached = [0, 0, 0, 0, 0];
  let killsAfterProgress = 0;
  let killsBetweenCommits = 0;
  for (const [i, aim] of aims.entries()) {
    const when = `after kill ${i + 1} of seed ${SEED}, ${JSON.stringify({ ...aim, workers: workers[i] })}`;
    const ended = release(next);
    next = prepare(i + 1);
    const { code, stdout, stderr } = await ended;
    expect(code, `${when}\n${stderr}`).toBeNull();
    const call = lines(stdout)[0] ?? '';
    expect(call, when).toMatch(MOMENTS[aim.moment].call);
    const [, operation, path] = call.split(' ');
    if (aim.side === 'after') expect(existsSync(join(root, path!)), when).toBe(operation !== 'unlink');
    struck.add(`${aim.side} ${aim.moment} in ${path!.split('/')[0]}`);

    const now = await expectPrefixes(tables, when);
    for (const [table, records] of now.entries()) expect(records, when).toBeGreaterThanOrEqual(reached[table]!);
    if (total(now) > total(reached)) killsAfterProgress++;
    if (new Set(now).size > 1) killsBetweenCommits++;
    await expectSoundIndex(tables.dynamic);
    reached = now;
    await follower.catchUp();
  }
  const places = 2 * total(Object.values(MOMENTS).map(({ tables }) => tables.length));
  expect(struck.size).toBeGreaterThanOrEqual(KILLS >= 3 * ROUND ? places : ROUND);
  expect(killsAfterProgress).toBeGreaterThan(KILLS / 5);
  expect(killsBetweenCommits).toBeGreaterThan(0);

  const { code, stdout, stderr } = await release(next);
  expect(code, stderr).toBe(0);
  const records = Number(stdout);
  expect(records).toBeGreaterThan(Math.max(...reached));
  expect(await expectPrefixes(tables, 'at the end')).toEqual(Array(5).fill(records));
  await follower.catchUp();
  expect(sorted([...follower.rows.values()])).toEqual(await rowsOf(tables.sums));

  for (const [name, table] of Object.entries(tables)) {
    expect((await table.expire({ orphans: '0ms' })).orphans, name).toBeGreaterThan(0);
    expect(filesIn(join(root, name), /\.tmp$/)).toEqual([]);
    expect(filesIn(join(root, name), /^snapshot.snapshot-/)).toHaveLength(2);
  }
  expect(await expectPrefixes(tables, 'without orphans')).toEqual(Array(5).fill(records));
  await expectSoundIndex(tables.dynamic);
});
