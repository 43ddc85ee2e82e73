import type { Status } from '../../monitor/types.js';
import { warn } from '../print.js';

/** Prints each warning once. */
export class Warnings {
  private readonly shown = new Set<string>();

  /** Warnings about late records are reworded as they count, so once a record is late, new ones wait for the end. */
  showSettled({ rejects, warnings }: Status): void {
    if (!rejects.some(({ reason }) => reason === 'late')) this.show(warnings);
  }

  /** A terminal also gets the first diagnosis of each kind and step. A bottleneck is no news: any file job has one. */
  showWhileRunning(status: Status): void {
    this.showSettled(status);
    for (const { kind, step, problem, remedy } of process.stderr.isTTY ? status.diagnoses : []) {
      if (kind !== 'bottleneck') this.showOnce(`${problem} ${remedy}`, `${kind} ${step}`);
    }
  }

  show(warnings: readonly string[]): void {
    for (const warning of warnings) this.showOnce(warning);
  }

  private showOnce(warning: string, key: string = warning): void {
    if (!this.shown.has(key)) warn(warning);
    this.shown.add(key);
  }
}
