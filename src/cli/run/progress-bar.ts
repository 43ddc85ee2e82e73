import { grouped } from '../../base/figures.js';
import type { Status } from '../../monitor/types.js';
import { StatusLine } from './status-line.js';
import { describeCounts } from './summary.js';

const BAR_CHARACTERS = 12;
/** The rate is taken over about this long, so that it shows a stall and does not flicker. */
const RATE_MS = 3000;
const REFRESH_MS = 100;
/** The pause while no count on the line moves. */
const SLOW_REFRESH_MS = 1000;

/** Shows how a job stands until `ending` settles, and tells `onStatus` each time that it looks. */
export async function showProgress<T>(
  ending: Promise<T>,
  readStatus: () => Status,
  onStatus?: (status: Status) => void,
): Promise<T> {
  const line = StatusLine.open();
  const rateAt = rateMeter();
  let recordsIn = -1;
  const look = (): void => {
    const status = readStatus();
    onStatus?.(status);
    line?.draw(progressText(status, rateAt(status.recordsIn)));
    refresh = setTimeout(look, line !== undefined && status.recordsIn !== recordsIn ? REFRESH_MS : SLOW_REFRESH_MS);
    ({ recordsIn } = status);
  };
  let refresh = setTimeout(look, REFRESH_MS);
  try {
    return await ending;
  } finally {
    clearTimeout(refresh);
    line?.erase();
  }
}

function progressText(status: Status, recordsPerSecond: number): string {
  const { progress } = status;
  const counts = `${describeCounts(status)}, ${grouped(recordsPerSecond)}/s`;
  if (progress === undefined) return counts;
  const bar = '█'.repeat(Math.round(progress * BAR_CHARACTERS)).padEnd(BAR_CHARACTERS, '░');
  return `${bar} ${Math.floor(progress * 100)}% ${counts}`;
}

/** Returns a function that takes the count so far, and gives the recent rate per second. */
function rateMeter(): (count: number) => number {
  const samples = [{ atMs: performance.now(), count: 0 }];
  return (count) => {
    const atMs = performance.now();
    while (samples.length > 1 && samples[1]!.atMs <= atMs - RATE_MS) samples.shift();
    const oldest = samples[0]!;
    samples.push({ atMs, count });
    return ((count - oldest.count) * 1000) / Math.max(atMs - oldest.atMs, 1);
  };
}
