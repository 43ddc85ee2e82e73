/** The process that runs one method, and sends its parent what it measured. */
import { availableParallelism } from 'node:os';
import { setEnvironmentData } from 'node:worker_threads';
import { type RunOptions, start } from 'millrace';
import type { Visitors } from '../../examples/monthly-visitors/visits.js';
import { endWithDriver } from '../../tests/harness/job-process.js';
import { watchAnonymousMemory } from '../memory/anonymous.js';
import type { Cost } from '../stopwatch.js';
import { Meter } from './meter.js';
import monthsJob, { ALLOWED_STAGES } from './months-job.js';
import { monthsOf } from './traffic.js';

export interface Order extends Pick<RunOptions, 'memory' | 'checkpoint'> {
  readonly dir: string;
  readonly method: string;
  readonly users: number;
}

export interface Measured {
  readonly rows: readonly Visitors[];
  /** For each month: the checkpoint's size with all its visits, and once it has closed. */
  readonly months: readonly { readonly fullBytes: number; readonly closedBytes: number }[];
  /** The same after 40 more days without a visit. */
  readonly silentBytes: number;
  readonly peakFolderBytes: number;
  readonly writtenBytes: readonly number[];
  readonly unseenCheckpoints: number;
  readonly peakAnonymousMb: number | undefined;
  readonly hasSpilled: boolean;
  /** Of the three months. `Meter` says what counts. */
  readonly cost: Cost;
}

// The job waits for ever between stages, so it must not outlive the benchmark.
endWithDriver();

const { method, users, ...options } = JSON.parse(process.argv[2]!) as Order;
const allowed = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
setEnvironmentData(ALLOWED_STAGES, allowed);
const peakAnonymousMb = watchAnonymousMemory();
const params = { method, users, splits: availableParallelism() };
const app = await start(monthsJob, { ...options, restart: false, params });
const meter = new Meter(app, options.dir);

function nextStage(isDone: () => boolean): Promise<number> {
  Atomics.add(allowed, 0, 1);
  return meter.stage(isDone);
}

const rows: Visitors[] = [];
const reading = (async (): Promise<void> => {
  for await (const { records } of app.ports.rows) rows.push(...records);
})();

const months: Measured['months'][number][] = [];
let events = 0;
for (const month of monthsOf(users)) {
  events += month.events;
  const fullBytes = await nextStage(() => app.status().recordsIn === events);
  const { recordsOut } = app.status();
  const closedBytes = await nextStage(() => app.status().recordsOut > recordsOut);
  months.push({ fullBytes, closedBytes });
}
const cost = { seconds: meter.busyMs / 1000, cpuSeconds: meter.busyCpuSeconds };
const writtenBytes = meter.checkpoints.map((checkpoint) => checkpoint.writtenBytes);
const unseenCheckpoints = meter.checkpoints.at(-1)!.number - writtenBytes.length;
const silentBytes = await nextStage(() => true);
Atomics.add(allowed, 0, 1);
await Promise.all([app.done, reading]);

const measured: Measured = {
  ...{ rows, months, silentBytes, writtenBytes, unseenCheckpoints, cost },
  peakFolderBytes: meter.peakFolderBytes,
  hasSpilled: meter.hasSpilled,
  peakAnonymousMb: peakAnonymousMb(),
};
process.send!(measured, () => process.exit(0));
