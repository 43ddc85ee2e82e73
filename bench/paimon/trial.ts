import { JobProcess, scriptCommand } from '../../tests/harness/job-process.js';
import type { Cost } from '../stopwatch.js';

export interface Imported {
  readonly write: Cost;
  /** Of the writing and a full compaction together. */
  readonly compacted: Cost;
  readonly read: Cost;
  readonly peakMb: number | undefined;
}

/** Runs `import.ts` of the benchmarks in the folder `bench`. It throws if the table's rows are wrong. */
export async function importRows(
  { table, rows, memory }: { table: string; rows: number; memory: string },
  bench: URL = new URL('..', import.meta.url),
): Promise<Imported> {
  const command = scriptCommand(new URL('paimon/import.ts', bench), table, String(rows), memory);
  return JSON.parse((await new JobProcess(command, { echo: ['stderr'] }).succeeded('The import')).stdout);
}
