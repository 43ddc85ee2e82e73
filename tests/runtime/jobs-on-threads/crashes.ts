/** Kills the ledger job again and again, and holds what it commits to a clean run and to a naive loop. */
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect } from 'vitest';
import { type Child, folderWith, run } from '../../harness/child.js';
import { committedFiles, committedRows } from '../../harness/feed.js';
import { evictedBytes, expectSameRows, jobFile } from '../../harness/scene.js';
import { extended } from './jobs/ledger.js';
import { chain, type Event, events, judged, seeded, total, watermarksOf, windowRows } from './model.js';

export const TIMEOUT_MS = 900_000;
const BLOCKS_PER_RUN = 9;
/** At 256 bytes a line, this is more blocks of 64 KiB than a killed run may read. */
const LINES_PER_KILL = 2800;
const LINE_BYTES = 256;
const DISORDER_MS = 10_000;
const OUTPUTS = ['balances', 'minutes', 'halves', 'rejects'] as const;

export interface Trial {
  readonly kills: number;
  readonly seed: number;
  readonly keys: number;
  readonly historyLength: number;
  readonly memory: string;
  /** A kill waits until the runs so far have committed this many records each, on average. */
  readonly recordsPerKill?: number;
}

/** What a killed run left behind. */
export interface Wreck {
  /** Records whose results are committed. They are the first of the file. */
  readonly records: number;
  readonly evictedBytes: number;
}

const isMalformed = ({ id }: Event): boolean => id % 499 === 498;

/** Keys come round in turn, so that all of them hold state early on. */
function inputOf({ kills, seed, keys }: Trial): Event[] {
  return events(kills * LINES_PER_KILL, { seed, fromMs: 1_767_225_600_000, jitterMs: 25_000 }).map((event) => ({
    ...event,
    key: `k${(event.id * 7919) % keys}`,
  }));
}

function fileOf(input: readonly Event[]): string {
  const line = (event: Event): string =>
    `${event.id},${event.key},${isMalformed(event) ? 'none' : event.value},${event.at},`.padEnd(LINE_BYTES - 1, 'x');
  return `id,key,value,at,note\n${input.map(line).join('\n')}\n`;
}

function modelOf(input: readonly Event[], historyLength: number): Record<(typeof OUTPUTS)[number], unknown[]> {
  const valid = input.filter((event) => !isMalformed(event));
  const watermarks = watermarksOf(valid, DISORDER_MS);
  const accounts = new Map<string, { balance: number; history: string }>();
  const balances = valid.map(({ id, key, value }, i) => {
    const balance = (accounts.get(key)?.balance ?? 0) + value;
    const history = extended(accounts.get(key)?.history, id, historyLength);
    accounts.set(key, { balance: Math.max(balance, 0), history });
    return { id, balance, recent: history.slice(-40), watermark: Math.max(watermarks[i]!, 0) };
  });
  const [minute, halfHour] = [{ sizeMs: 60_000 }, { sizeMs: 1_800_000 }];
  const [minutes, halves] = [judged(valid, minute, DISORDER_MS), judged(valid, halfHour, DISORDER_MS)];
  const rejects = (step: string, reason: string, records: Event[]) =>
    records.map(({ id }) => ({ step, reason, position: `events.csv:${id + 2}` }));
  expect(halves.late.length).toBeGreaterThan(0);
  return {
    balances,
    minutes: windowRows(minutes.onTime, 'key', minute, (group) => ({
      events: group.length,
      value: total(group.map(({ value }) => value)),
    })),
    halves: windowRows(halves.onTime, 'key', halfHour, (group) => ({
      order: group.reduce((digest, { id }) => chain(digest, id), 0),
    })),
    rejects: [
      ...rejects('events', 'decode', input.filter(isMalformed)),
      ...rejects('per-minute', 'late', minutes.late),
      ...rejects('per-half-hour', 'late', halves.late),
    ],
  };
}

function hiddenFiles(root: string): string[] {
  const folders = OUTPUTS.map((name) => join(root, 'out', name)).filter((folder) => existsSync(folder));
  return folders.flatMap((folder) => readdirSync(folder)).filter((name) => !name.endsWith('.jsonl'));
}

export async function expectExactlyOnce(trial: Trial): Promise<Wreck[]> {
  const random = seeded(trial.seed);
  const input = inputOf(trial);
  const files = { 'events.csv': fileOf(input) };
  const [root, cleanRoot] = [folderWith(files), folderWith(files)];
  const launch = (cwd: string, workers: number, ...flags: string[]): Child =>
    run(
      cwd,
      jobFile('ledger.ts'),
      ...['--dir', 'state', '--workers', String(workers), '--memory', trial.memory, '--json', ...flags],
      ...['--param', `historyLength=${trial.historyLength}`],
    );
  const balances = join(root, 'out/balances');
  const newestCheckpoint = (): number =>
    Math.max(0, ...committedFiles(balances).map((name) => Number(name.split('-')[1])));

  const wrecks: Wreck[] = [];
  const workerCounts = new Set<number>();
  let killsWithUncommittedOutput = 0;
  let startUpMs = 0;
  for (let workers = 2; wrecks.length < trial.kills; workers = random(2) === 0 ? workers : 1 + random(3)) {
    const flags = ['--checkpoint', `${1 + random(30)}ms`, '--param', `blocks=${BLOCKS_PER_RUN}`];
    const [killDelayMs, startUpPercent] = [random(60), 60 + random(40)];
    if (wrecks.length % 7 === 6) {
      // An extra kill, aimed at recovery. It need not make progress, so it is not one of those that are counted.
      const child = launch(root, workers, ...flags);
      await setTimeout((startUpMs * startUpPercent) / 100);
      await child.crash();
    }
    const manifests = existsSync(join(root, 'state/checkpoints')) ? readdirSync(join(root, 'state/checkpoints')) : [];
    const restored = Math.max(0, ...manifests.map((name) => Number(/^(\d+)\.manifest$/.exec(name)?.[1] ?? 0)));
    const launchedAt = performance.now();
    const child = launch(root, workers, ...flags);
    const least = (wrecks.length + 1) * (trial.recordsPerKill ?? 0);
    const isDue = () => newestCheckpoint() > restored && (least === 0 || committedRows(balances).length >= least);
    await child.until(isDue);
    startUpMs = performance.now() - launchedAt;
    await setTimeout(killDelayMs);
    await child.crash();

    const records = committedRows(balances).length;
    expect(records).toBeGreaterThan(wrecks.at(-1)?.records ?? 0);
    wrecks.push({ records, evictedBytes: total(evictedBytes(join(root, 'state'))) });
    workerCounts.add(workers);
    if (hiddenFiles(root).length > 0) killsWithUncommittedOutput++;
  }
  expect(workerCounts.size).toBe(3);
  expect(killsWithUncommittedOutput).toBeGreaterThan(0);

  const [last, clean] = await Promise.all([launch(root, 2).ended, launch(cleanRoot, 1).ended]);
  expect(JSON.parse(clean.stderr)).toMatchObject({ state: 'finished', recordsIn: input.length, resumedFrom: null });
  expect(JSON.parse(last.stderr)).toMatchObject({ state: 'finished', resumedFrom: expect.any(Number) });
  expect(JSON.parse(last.stderr).recordsIn).toBeGreaterThan(0);
  expect(JSON.parse(last.stderr).recordsIn).toBeLessThanOrEqual(input.length - wrecks.at(-1)!.records);

  const model = modelOf(input, trial.historyLength);
  for (const name of OUTPUTS) {
    expectSameRows(committedRows(join(cleanRoot, 'out', name)), model[name]);
    expectSameRows(committedRows(join(root, 'out', name)), model[name]);
  }
  expect(hiddenFiles(root)).toEqual([]);
  return wrecks;
}
