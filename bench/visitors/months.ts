/** Each way to count monthly visitors, in a process of its own: its error, state, checkpoints, memory and speed. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { RunOptions } from 'millrace';
import type { Visitors } from '../../examples/monthly-visitors/visits.js';
import { JobProcess, scriptCommand } from '../../tests/harness/job-process.js';
import { figure, percent, printHead, printRow, size } from '../figures.js';
import { METHODS } from './methods.js';
import type { Measured, Order } from './months-child.js';
import { expectedRows, visitsBy } from './traffic.js';

export interface MonthsOptions extends Pick<RunOptions, 'memory' | 'checkpoint'> {
  readonly scratch: string;
  readonly users: number;
  readonly methods: readonly string[];
}

const HEADS = [
  ...['Method', 'Worst error', 'Peak state', 'State after each month', '40 days later', 'Peak folder'],
  ...['Written by a checkpoint, mean / most', 'Written in all', 'Peak memory MB', 'Million events a second'],
];

/** What a checkpoint with no live state may still take. */
const FLOOR_BYTES = 100_000;

/** Prints the table, and returns what is wrong. */
export async function months({ scratch, users, methods, memory, checkpoint }: MonthsOptions): Promise<string[]> {
  const expected = expectedRows(users);
  const events = visitsBy(users);
  console.log(`${figure(users)} users, ${figure(events)} visits\n`);
  printHead(HEADS);
  const results = new Map<string, Measured>();
  for (const method of methods) {
    const dir = join(scratch, method);
    const measured = await measure({ dir, method, users, memory, checkpoint });
    rmSync(dir, { recursive: true });
    results.set(method, measured);
    printRow([`\`${method}\``, ...cellsOf(measured, expected), figure(events / measured.cost.seconds / 1e6)]);
  }
  const [bitmap, exact] = [results.get('bitmap'), results.get('exact')];
  if (bitmap !== undefined && exact !== undefined) {
    console.log(
      `\nThe bitmap's state is ${percent(peakOf(bitmap) / peakOf(exact))} of the exact set's (target: under 10%).`,
    );
  }
  return [...results].flatMap(([method, measured]) => faultsOf(method, measured, expected));
}

/** Runs `months-child.ts` of the benchmarks in the folder `bench`. */
export async function measure(order: Order, bench: URL = new URL('..', import.meta.url)): Promise<Measured> {
  const messages: Measured[] = [];
  const job = new JobProcess(scriptCommand(new URL('visitors/months-child.ts', bench), JSON.stringify(order)), {
    echo: ['stdout', 'stderr'],
    onMessage: (measured: Measured) => messages.push(measured),
  });
  await job.succeeded(`The process of ${order.method}`);
  return messages[0]!;
}

function peakOf(measured: Measured): number {
  return Math.max(...measured.months.map(({ fullBytes }) => fullBytes));
}

/** NaN if a row is missing. */
function errorsOf({ rows }: Measured, expected: readonly Visitors[]): number[] {
  return expected.map(({ site, month, visitors }) => {
    const counted = rows.find((row) => row.site === site && row.month === month)?.visitors ?? Number.NaN;
    return (counted - visitors) / visitors;
  });
}

function cellsOf(measured: Measured, expected: readonly Visitors[]): string[] {
  const { writtenBytes, unseenCheckpoints } = measured;
  const total = writtenBytes.reduce((sum, each) => sum + each, 0);
  return [
    percent(errorsOf(measured, expected).reduce((a, b) => (Math.abs(b) > Math.abs(a) ? b : a))),
    size(peakOf(measured)),
    measured.months.map(({ closedBytes }) => size(closedBytes)).join(' / '),
    size(measured.silentBytes),
    size(measured.peakFolderBytes),
    `${size(total / writtenBytes.length)} / ${size(Math.max(...writtenBytes))}`,
    `${unseenCheckpoints > 0 ? 'over ' : ''}${size(total)}`,
    String(measured.peakAnonymousMb ?? ''),
  ];
}

export function faultsOf(method: string, measured: Measured, expected: readonly Visitors[]): string[] {
  const { errors, hasTtl } = METHODS.get(method)!;
  const faults: string[] = [];
  const isRight = errorsOf(measured, expected).every((error) => error >= errors[0] && error <= errors[1]);
  if (!isRight || measured.rows.length !== expected.length) {
    faults.push(`${method} gave ${JSON.stringify(measured.rows)}, and a plain loop ${JSON.stringify(expected)}.`);
  }
  const closed = hasTtl ? [] : measured.months.map(({ closedBytes }) => closedBytes);
  const keptBytes = Math.max(measured.silentBytes, ...closed);
  if (keptBytes > FLOOR_BYTES) faults.push(`${method} kept ${size(keptBytes)} when it should have had no state.`);
  return faults;
}
