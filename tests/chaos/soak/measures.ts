/** What must stay flat, and by how much each may rise and still count as flat. Linux only. */
import { readdirSync } from 'node:fs';
import { usedBytes } from '../../../bench/engines/disk.js';
import { anonymousKilobytes } from '../../../bench/memory/anonymous.js';

export interface Measure {
  readonly name: string;
  /** It may rise by this share of its earlier value, and by `slack` more. */
  readonly share: number;
  readonly slack: number;
  read(pid: number, root: string): number;
}

export const MEASURES: readonly Measure[] = [
  { name: 'anonymous MiB', share: 0.15, slack: 0, read: (pid) => anonymousKilobytes(pid) / 1024 },
  { name: 'folder MiB', share: 0.25, slack: 0, read: (_pid, root) => usedBytes(root) / 2 ** 20 },
  { name: 'descriptors', share: 0, slack: 8, read: (pid) => readdirSync(`/proc/${pid}/fd`).length },
  { name: 'threads', share: 0, slack: 0, read: (pid) => readdirSync(`/proc/${pid}/task`).length },
];

/** One value for each of `MEASURES`, or undefined if the process is just ending. */
export function readMeasures(pid: number, root: string): number[] | undefined {
  try {
    const values = MEASURES.map(({ read }) => read(pid, root));
    return values.some(Number.isNaN) ? undefined : values;
  } catch (error) {
    if (['EACCES', 'ESRCH'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}
