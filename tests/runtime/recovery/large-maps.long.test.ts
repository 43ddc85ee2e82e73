import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { all, Host, recordsOf } from '../../ports/support.js';
import largeMaps from './jobs/large-maps.js';
import { range } from './runs.js';

const ENTRIES = 250_000;
const SITES = range(4);

test('maps with too many entries to merge in memory are restored whole, several at once, and leave no files', async () => {
  const host = new Host(largeMaps);
  const first = await host.start({ workers: 2, memory: '200MB', checkpoint: '1h' });
  await first.ports.orders.push(SITES.map((site) => ({ site, adds: ENTRIES })));
  await first.stop();

  const second = await host.start({ workers: 4, memory: '200MB', checkpoint: '1h' });
  expect(readdirSync(join(host.dir, 'millrace-evicted', 'piles'))).toEqual([]);
  await second.ports.orders.push(SITES.map((site) => ({ site, adds: 0 })));
  await second.stop();
  expect(recordsOf(await all(second.ports.sums))).toEqual(SITES.map(() => (ENTRIES * (ENTRIES - 1)) / 2));
});
