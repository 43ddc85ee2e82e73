import type { Diagnosis, Status } from '../../monitor/types.js';
import { paint } from '../paint.js';
import { printable } from '../printable.js';

export function warn(warning: string): void {
  process.stderr.write(`${paint('yellow', 'warning:')} ${printable(warning)}\n`);
}

/** Prints each warning once. */
export class Warnings {
  private readonly shown = new Set<string>();
  private readonly diagnosed = new Set<string>();

  /** Warnings about late records are reworded as they count, so once a record is late, new ones wait for the end. */
  showSettled({ rejects, warnings }: Status): void {
    if (!rejects.some(({ reason }) => reason === 'late')) this.show(warnings);
  }

  /** The first of each kind and step. A job that works off a file has a bottleneck, which is no news. */
  showDiagnoses(diagnoses: readonly Diagnosis[]): void {
    for (const { kind, step, problem, remedy } of diagnoses) {
      if (kind !== 'bottleneck' && !this.diagnosed.has(`${kind} ${step}`)) warn(`${problem} ${remedy}`);
      this.diagnosed.add(`${kind} ${step}`);
    }
  }

  show(warnings: readonly string[]): void {
    for (const warning of warnings) {
      if (!this.shown.has(warning)) warn(warning);
      this.shown.add(warning);
    }
  }
}
