/** What a run says on standard error: to a person, or with `--json` to a program. */
import type { Status } from '../runtime/monitor/types.js';
import { describeFailure, failureData } from './failure.js';
import { printable } from './printable.js';
import { describeSummary, type Summary } from './summary.js';
import { Warnings } from './warnings.js';

export interface Reporter {
  running(status: Status): void;
  stopping(): void;
  /** `error` is given if the run failed. */
  ended(summary: Summary, error?: unknown): Promise<void>;
}

export function textReporter(): Reporter {
  const warnings = new Warnings();
  return {
    running: (status) => warnings.showSettled(status),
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
    stopping() {},
    async ended(summary, error) {
      const line = JSON.stringify({ ...summary, error: summary.state === 'failed' ? failureData(error) : null });
      process.stderr.write(`${printable(line)}\n`);
    },
  };
}
