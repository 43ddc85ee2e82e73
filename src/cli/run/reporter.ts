/** What a run says on standard error: to a person, or with `--json` to a program. */
import type { Status } from '../../monitor/types.js';
import { describeFailure, failureData } from '../failure.js';
import { printable } from '../printable.js';
import { describeSummary, type Summary } from './summary.js';
import { Warnings } from './warnings.js';

export interface Reporter {
  running(status: Status): void;
  serving(url: string): void;
  stopping(): void;
  /** `error` is given if the run failed. */
  ended(summary: Summary, error?: unknown): Promise<void>;
}

/** With `isLogged`, the job's logger has the word while it runs. */
export function textReporter(isLogged: boolean): Reporter {
  const warnings = new Warnings();
  return {
    running(status) {
      if (isLogged) return;
      warnings.showSettled(status);
      if (process.stderr.isTTY) warnings.showDiagnoses(status.diagnoses);
    },
    serving(url) {
      process.stderr.write(`The dashboard is at ${url}\n`);
    },
    stopping() {
      process.stderr.write('Stopping at a last checkpoint. Press Ctrl-C again to exit without it.\n');
    },
    async ended(summary, error) {
      warnings.show(summary.warnings);
      process.stderr.write(summary.state === 'failed' ? describeFailure(error) : describeSummary(summary));
    },
  };
}

export function jsonReporter(): Reporter {
  return {
    running() {},
    serving(url) {
      process.stderr.write(`${JSON.stringify({ dashboard: url })}\n`);
    },
    stopping() {},
    async ended(summary, error) {
      const line = JSON.stringify({ ...summary, error: summary.state === 'failed' ? failureData(error) : null });
      process.stderr.write(`${printable(line)}\n`);
    },
  };
}
