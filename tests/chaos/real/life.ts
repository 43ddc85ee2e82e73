/** A life is one process that runs the job, with at most one fault. This draws all that varies between lives. */
import type { Duration } from 'millrace';
import type { Fault, Phase } from './faults.js';

export type Random = (bound: number) => number;

/** What all lives of a trial share. */
export interface Site {
  readonly seed: number;
  /** The job's working folder. Faults touch nothing outside it. */
  readonly root: string;
  /** Where a life tells what happened. It is on another disk than a `root` that can fill up. */
  readonly logs: string;
  readonly isDiskPrivate: boolean;
  readonly storage: 'default' | 'folder' | 'custom';
}

export interface Life extends Site {
  readonly fault: Fault | undefined;
  /** The fault waits for this many checkpoints, and then lets its point pass `passes` times. */
  readonly checkpointsFirst: number;
  readonly passes: number;
  /** How long a timed fault waits. */
  readonly delayMs: number;
  /** How long a disk stays full or a storage slow. */
  readonly lastsMs: number;
  /** How a life ends once the job has got over its fault. */
  readonly ending: 'stop' | 'kill';
  readonly workers: number;
  readonly isSinkSlow: boolean;
  readonly checkpoint: {
    readonly every: Duration;
    readonly timeout: Duration;
    readonly alignment: 'auto' | 'aligned' | 'unaligned';
    readonly compress: boolean;
    readonly tolerate: number;
  };
}

/** State and output have no parent in common, so syncing the one's folders does not cover up for the other. */
export const STATE_DIR = 'job/state';
export const STORAGE_DIR = 'remote/checkpoints';
export const OUT_DIR = 'results/out';
export const EVICTED_DIR = `${STATE_DIR}/millrace-evicted`;
export const ATTIC_DIR = 'attic';
export const BALLAST_FILE = 'ballast';

const REPEATING_PHASES: readonly (Phase | undefined)[] = [
  'sink-write',
  'prepared',
  'segment',
  'read-segment',
  'read-root',
];

export function checkpointsDirOf({ storage }: Site): string {
  return storage === 'default' ? `${STATE_DIR}/checkpoints` : STORAGE_DIR;
}

export function pick<T>(random: Random, choices: readonly T[]): T {
  return choices[random(choices.length)]!;
}

export interface Circumstances {
  readonly fault: Fault | undefined;
  readonly lastWorkers: number;
  /** What a checkpoint that is meant to time out gets. The others must fit into it, however busy the machine is. */
  readonly timeoutMs: number;
}

export function drawLife(site: Site, { fault, lastWorkers, timeoutMs }: Circumstances, random: Random): Life {
  const phase = fault?.phase;
  const needsOvertaking = phase === 'in-flight';
  const timesOut = fault?.kind === 'slow-storage' && random(2) === 0;
  return {
    ...site,
    fault,
    checkpointsFirst: phase === 'no-checkpoint-yet' ? 0 : 1 + random(3),
    passes: REPEATING_PHASES.includes(phase) ? random(3) : 0,
    delayMs: random(phase === 'start-up' ? 500 : 80),
    lastsMs: 100 + random(300) + (timesOut ? timeoutMs : 0),
    ending: pick(random, ['stop', 'kill']),
    workers:
      phase === 'read-root' || random(4) > 0
        ? lastWorkers
        : pick(
            random,
            [1, 2, 3].filter((n) => n !== lastWorkers),
          ),
    isSinkSlow: needsOvertaking || (fault !== undefined && !timesOut && random(3) === 0),
    checkpoint: {
      every: phase === 'no-checkpoint-yet' ? '10s' : `${1 + random(40)}ms`,
      timeout: timesOut ? `${timeoutMs}ms` : '10m',
      alignment: needsOvertaking ? 'unaligned' : pick(random, ['auto', 'aligned', 'unaligned']),
      compress: random(2) === 0,
      tolerate: pick(random, [0, 2]),
    },
  };
}
