/** How long a lone caller waits for its push, and from the start of that push until it has read its own write. */
import assert from 'node:assert/strict';
import { start } from 'millrace';
import clickJob from '../../examples/clicks.js';
import { keepCalling } from './callers.js';
import { latencyOf, type Size } from './figures.js';
import { Tally } from './tally.js';

export async function latency(size: Size): Promise<object> {
  await using app = await start(clickJob, { dir: size.dir });
  const { clicks, totals } = app.ports;
  const tally = new Tally();
  const pushMs: number[] = [];
  const readMs: number[] = [];
  await keepCalling({ ...size, callers: 1 }, async () => {
    const click = tally.next();
    const startedAt = performance.now();
    const after = await clicks.push(click);
    pushMs.push(performance.now() - startedAt);
    const row = await totals.get({ page: click.page }, { after });
    readMs.push(performance.now() - startedAt);
    assert.equal(row?.clicks, tally.clicksByPage.get(click.page));
  });
  return { samples: tally.clicks, pushMs: latencyOf(pushMs), pushAndReadMs: latencyOf(readMs) };
}
