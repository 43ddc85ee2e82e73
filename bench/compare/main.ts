/** Runs Millrace and Flink side by side. Each run's line goes to standard error, and the report to standard output. */

import { writeFileSync } from 'node:fs';
import { parsedOrExit } from '../flags.js';
import { type Panel, svgChart } from './chart.js';
import { files, flinkFiles } from './files.js';
import { print, type Section } from './findings.js';
import { latency } from './latency.js';
import { parseOptions, USAGE } from './options.js';
import { Runner } from './runner.js';
import { checkpoints, length, scaling, workers } from './settings.js';
import { disk, keys, spilled, stores } from './spilled.js';
import { startup } from './startup.js';
import { bigState, changes, guards, heap, pattern, rocksdb, sql, wide, wideSmall } from './throughput.js';

const SECTIONS: Record<string, Section> = {
  heap,
  guards,
  wide,
  'wide-small': wideSmall,
  changes,
  pattern,
  sql,
  rocksdb,
  'big-state': bigState,
  spilled,
  keys,
  disk,
  stores,
  files,
  'flink-files': flinkFiles,
  startup,
  latency,
  checkpoints,
  scaling,
  length,
  workers,
};

const options = parsedOrExit(USAGE, () => parseOptions(Object.keys(SECTIONS)));
const runner = new Runner(options);
const panels: Panel[] = [];
for (const name of options.sections) {
  const findings = await SECTIONS[name]!(runner);
  if (findings.rows.length === 0) {
    console.error(`--only leaves ${name} no workload.`);
    continue;
  }
  print(findings);
  if (findings.pairs === undefined || options.svg === undefined) continue;
  panels.push({ title: findings.title, pairs: findings.pairs });
  writeFileSync(options.svg, svgChart(panels));
}
