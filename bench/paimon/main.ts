/** Imports into a Paimon table, and lookups in one. Prints Markdown, and throws if a result is wrong. */
import { mkdtempSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { start } from 'millrace';
import { scratchFolder } from '../engines/scratch.js';
import { figure, median, percent, printHead, printRow } from '../figures.js';
import { oneOf, parsedOrExit, TEXT, textOr, wholeNumber } from '../flags.js';
import { readTotals } from '../harness.js';
import lookupJob, { askedRow } from './lookup-job.js';
import { digestOf, order } from './orders.js';
import { importRows } from './trial.js';

const USAGE = `usage: npm run -s bench -- paimon import [--rows N] [--memory SIZE]
       npm run -s bench -- paimon lookup [--rows N] [--events N] [--runs N]`;

const { name, rows, memory, events, runs } = parsedOrExit(USAGE, () => {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { rows: TEXT, memory: textOr('1GB'), events: textOr('20000000'), runs: textOr('3') },
  });
  const name = oneOf(['import', 'lookup'], positionals.join(' '));
  const rows = wholeNumber('rows', values.rows ?? (name === 'import' ? 20e6 : 500_000));
  if (rows % 10 !== 0) throw new Error('--rows takes a multiple of 10.');
  return {
    name,
    rows,
    memory: values.memory,
    events: wholeNumber('events', values.events),
    runs: wholeNumber('runs', values.runs),
  };
});

const scratch = scratchFolder();
const tableOf = (size: number): string => join(scratch, `orders-${size}`);

/** From the first result, so that neither table's loading counts. */
async function lookUp(isOwn: boolean, expected: number): Promise<{ rate: number; loadSeconds: number }> {
  const out = mkdtempSync(join(scratch, 'out-'));
  const params = {
    events,
    rows,
    isOwn,
    out,
    input: tableOf(rows),
    parallelism: availableParallelism(),
    isUncombined: false,
  };
  const startedAt = performance.now();
  const app = await start(lookupJob, { params });
  while (app.status().recordsOut === 0) await Promise.race([setTimeout(2), app.done]);
  const [warmAt, early] = [performance.now(), app.status().recordsOut];
  await app.done;
  const seconds = (performance.now() - warmAt) / 1000;
  if (readTotals(out).checksum !== expected) throw new Error("The lookups' result differs from a plain loop's.");
  return { rate: (events - early) / seconds, loadSeconds: (warmAt - startedAt) / 1000 };
}

if (name === 'import') {
  printHead(['Rows', 'Seconds to write', 'With a full compaction', 'Peak anonymous MB', 'Seconds to read them back']);
  const times: number[] = [];
  for (const size of [rows / 10, rows]) {
    const { write, compacted, read, peakMb } = await importRows({ table: tableOf(size), rows: size, memory });
    printRow([
      size.toLocaleString('en'),
      figure(write.seconds),
      figure(compacted.seconds),
      String(peakMb),
      figure(read.seconds),
    ]);
    times.push(compacted.seconds);
  }
  console.log(`\nTen times the rows took ${figure(times[1]! / times[0]!)} times as long. The target is at most 12.`);
} else {
  await importRows({ table: tableOf(rows), rows, memory });
  let expected = 0;
  for (let i = 0; i < events; i++) expected = (expected + digestOf(order(askedRow(i, rows)))) >>> 0;
  const sides = [true, false].map((isOwn) => ({ isOwn, trials: [] as Awaited<ReturnType<typeof lookUp>>[] }));
  for (let run = 0; run < runs; run++)
    for (const { isOwn, trials } of sides) trials.push(await lookUp(isOwn, expected));
  printHead(['Table', 'Million lookups a second', 'Seconds to the first result']);
  const [own, external] = sides.map(({ isOwn, trials }) => {
    const rate = median(trials.map((trial) => trial.rate));
    printRow([
      isOwn ? "The job's own" : 'Paimon',
      figure(rate / 1e6),
      figure(median(trials.map((trial) => trial.loadSeconds))),
    ]);
    return rate;
  });
  console.log(`\nThe Paimon table has ${percent(external! / own!)} of the speed. The target is 50%.`);
}
