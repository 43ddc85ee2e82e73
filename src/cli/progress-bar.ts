import cliProgress from 'cli-progress';
import type { Status } from '../runtime/status.js';
import { grouped } from './figures.js';
import { describeCounts } from './summary.js';

const BAR_CHARACTERS = 12;
const BAR = {
  barsize: BAR_CHARACTERS,
  barCompleteString: '█'.repeat(BAR_CHARACTERS),
  barIncompleteString: '░'.repeat(BAR_CHARACTERS),
  barGlue: '',
};
/** The rate is taken over about this long, so that it shows a stall and does not flicker. */
const RATE_MS = 3000;

/** Turns a job's status, read now and then, into one line. */
export class ProgressBar {
  private readonly samples = [{ atMs: performance.now(), recordsIn: 0 }];

  render(status: Status): string {
    const { progress } = status;
    const counts = `${describeCounts(status)}, ${grouped(this.rate(status.recordsIn))}/s`;
    if (progress === undefined) return counts;
    return `${cliProgress.Format.BarFormat(progress, BAR)} ${Math.floor(progress * 100)}% ${counts}`;
  }

  private rate(recordsIn: number): number {
    const { samples } = this;
    const atMs = performance.now();
    while (samples.length > 1 && samples[1]!.atMs <= atMs - RATE_MS) samples.shift();
    const oldest = samples[0]!;
    samples.push({ atMs, recordsIn });
    return ((recordsIn - oldest.recordsIn) * 1000) / Math.max(atMs - oldest.atMs, 1);
  }
}
