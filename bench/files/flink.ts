/** The file benchmarks in Flink SQL, with its `filesystem` connector. Its Parquet would need Hadoop, so is left out. */
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { JobProcess } from '../../tests/harness/job-process.js';
import { flinkClassPaths, jvmFlags } from '../engines/flink.js';
import { scratchFolder } from '../engines/scratch.js';
import { type FileJob, SHAPES, THREADS } from './shapes.js';

const SQL_TYPES = { int: 'BIGINT', float: 'DOUBLE', string: 'STRING', boolean: 'BOOLEAN', time: 'TIMESTAMP(3)' };

const millisOf = (column: string): string =>
  `TIMESTAMPDIFF(MINUTE, TIMESTAMP '1970-01-01 00:00:00', ${column}) * CAST(60000 AS BIGINT)`;

export function runsInFlink({ from, to }: FileJob): boolean {
  return from !== 'parquet' && to !== 'parquet';
}

function table(name: string, columns: readonly string[], path: string, format: string): string {
  const options = `'connector' = 'filesystem', 'path' = '${path.replaceAll("'", "''")}', 'format' = '${format}'`;
  return `CREATE TABLE ${name} (${columns}) WITH (${options})`;
}

function statementsOf({ shape, from, to }: FileJob, input: string, out: string): string[] {
  const columns = Object.entries(SHAPES[shape].columns).map(
    ([name, [type]]) => `\`${name}\` ${SQL_TYPES[type === 'time' && from === 'jsonl' ? 'int' : type]}`,
  );
  const format = from === 'csv' ? 'csv' : 'json';
  if (to !== 'totals') {
    return [
      table('orders', columns, input, format),
      table('sink', columns, out, 'json'),
      'INSERT INTO sink SELECT * FROM orders',
    ];
  }
  const time = from === 'csv' ? '`at`' : 'TO_TIMESTAMP_LTZ(`at`, 3)';
  const totals = ['shop STRING', ...['start', 'end', 'orders', 'cents'].map((name) => `\`${name}\` BIGINT`)];
  return [
    table('orders', [...columns, `ts AS ${time}`, "WATERMARK FOR ts AS ts - INTERVAL '0.001' SECOND"], input, format),
    table('sink', totals, out, 'json'),
    `INSERT INTO sink SELECT shop, ${millisOf('window_start')}, ${millisOf('window_end')}, COUNT(*), SUM(cents)
     FROM TUMBLE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' MINUTE) GROUP BY shop, window_start, window_end`,
  ];
}

/** Flink's CSV has no header. */
function withoutHeader(input: string): string {
  const path = `${input}.rows`;
  if (!existsSync(path)) execFileSync('sh', ['-c', 'tail -n +2 "$0" > "$1"', input, path]);
  return path;
}

/** Resolves with the job's seconds. */
export async function runFlinkFiles(job: FileJob, input: string, out: string): Promise<number> {
  const statements = statementsOf(job, job.from === 'csv' ? withoutHeader(input) : input, out);
  const java = ['java', '-cp', flinkClassPaths()[2], ...jvmFlags({}), `-Djava.io.tmpdir=${scratchFolder()}`];
  const { stdout } = await new JobProcess([...java, 'FileJob', String(THREADS), ...statements]).succeeded(job.name);
  for (const name of readdirSync(out)) renameSync(join(out, name), join(out, `${name}.jsonl`));
  return Number(stdout) / 1000;
}
