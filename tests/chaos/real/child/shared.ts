/** What all threads of a life know. */
import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';
import type { Life } from '../life.js';
import { log, type Note } from '../logs.js';

const CELLS = ['isRunning', 'checkpoints', 'passes', 'hasStruck', 'isDiskFull', 'workerThread'] as const;
type Cell = (typeof CELLS)[number];

export const life: Life = JSON.parse(process.env.CHAOS_LIFE!);

if (getEnvironmentData('chaos') === undefined) setEnvironmentData('chaos', new SharedArrayBuffer(4 * CELLS.length));
const cells = new Int32Array(getEnvironmentData('chaos') as SharedArrayBuffer);

export const shared = {
  get: (cell: Cell): number => Atomics.load(cells, CELLS.indexOf(cell)),
  set: (cell: Cell, value: number): number => Atomics.store(cells, CELLS.indexOf(cell), value),
  /** Returns the value before. */
  increment: (cell: Cell): number => Atomics.add(cells, CELLS.indexOf(cell), 1),
};

export function note(line: Note): void {
  log(life.logs, 'notes', line);
}
