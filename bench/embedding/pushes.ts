/** How many pushes the clicks job takes. The time runs until its table has them all. */
import { start } from 'millrace';
import clickJob from '../../examples/clicks.js';
import { keepCalling } from './callers.js';
import { perSecond, type Size } from './figures.js';
import { Tally } from './tally.js';

export async function pushes(size: Size, recordsPerPush: number): Promise<object> {
  await using app = await start(clickJob, { dir: size.dir });
  const { clicks, totals } = app.ports;
  const tally = new Tally();
  const startedAt = performance.now();
  await keepCalling(size, () => clicks.push(recordsPerPush === 1 ? tally.next() : tally.array(recordsPerPush)));
  await tally.check(totals, await clicks.push([]));
  return {
    callers: size.callers,
    recordsPerPush,
    pushesPerSecond: perSecond(tally.clicks / recordsPerPush, startedAt),
    recordsPerSecond: perSecond(tally.clicks, startedAt),
  };
}
