/** What it costs to watch a busy job, and to run an idle one. */
import { strict as assert } from 'node:assert';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { start } from 'millrace';
import { serveDashboard } from 'millrace/dashboard';
import { launch } from '../../tests/dashboard/browser.js';
import { scratchFolder } from '../engines/scratch.js';
import { oneOf, parsedOrExit, TEXT, wholeNumber } from '../flags.js';
import { readTotals } from '../harness.js';
import idleJob, { type Waits } from './idle-job.js';
import watchedJob from './watched-job.js';

const USAGE = 'usage: npm run -s bench -- monitoring watched|idle [--seconds N]';
const TURN_MS = 4000;
/** For the page to load, or for the browser to come to rest. */
const SETTLE_MS = 1000;
/** A quiet source has slowed down by then, and V8 has given back its memory. */
const REST_MS = 45_000;

/** One job runs throughout, and the page is open in every other turn, while its metrics are scraped each second. */
async function watched(seconds: number): Promise<object> {
  const out = scratchFolder();
  const browser = await launch();
  const [page, system] = [await browser.newPage(), await browser.newBrowserCDPSession()];
  const browserSeconds = async (): Promise<number> =>
    (await system.send('SystemInfo.getProcessInfo')).processInfo.reduce((sum, { cpuTime }) => sum + cpuTime, 0);
  const params = { events: 2 ** 31 - 1, parallelism: 2, input: '', isUncombined: false, out };
  const app = await start(watchedJob, { workers: 2, params });
  const { url } = await serveDashboard(app, { port: 0 });
  await setTimeout(TURN_MS);
  const totals = [false, true].map(() => ({ records: 0, seconds: 0, browserSeconds: 0 }));
  for (let turn = 0; turn < 2 * Math.ceil((seconds * 1000) / TURN_MS / 2); turn++) {
    const isOpen = turn % 2 === 1;
    assert.ok(app.status().recordsIn < params.events, 'The job has used up its events. Lower --seconds.');
    await page.goto(isOpen ? url : 'about:blank');
    await setTimeout(SETTLE_MS);
    const before = { browser: await browserSeconds(), records: app.status().recordsIn, at: performance.now() };
    for (let waitedMs = 0; waitedMs < TURN_MS; waitedMs += 1000) {
      await Promise.all([setTimeout(1000), isOpen && fetch(`${url}metrics`).then((response) => response.text())]);
    }
    const total = totals[Number(isOpen)]!;
    total.records += app.status().recordsIn - before.records;
    total.seconds += (performance.now() - before.at) / 1000;
    total.browserSeconds += (await browserSeconds()) - before.browser;
  }
  await Promise.all([browser.close(), app.stop({ drain: true })]);
  assert.equal(readTotals(out).checksum, app.status().recordsIn);
  const [closed, open] = totals.map((total) => ({
    eventsPerSecond: Math.round(total.records / total.seconds),
    browserShareOfCore: total.browserSeconds / total.seconds,
  }));
  return { closed, open, ratio: open!.eventsPerSecond / closed!.eventsPerSecond };
}

async function idle(waits: Waits, seconds: number): Promise<object> {
  const folder = scratchFolder();
  writeFileSync(join(folder, 'clicks.jsonl'), '');
  await using app = await start(idleJob, { dir: join(folder, 'state'), workers: 2, params: { waits, folder } });
  await setTimeout(REST_MS);
  const before = process.cpuUsage();
  await setTimeout(seconds * 1000);
  const { user, system } = process.cpuUsage(before);
  assert.ok(app.status().healthy);
  return { waits, shareOfCore: (user + system) / 1e6 / seconds };
}

const { mode, seconds } = parsedOrExit(USAGE, () => {
  const { values, positionals } = parseArgs({ allowPositionals: true, options: { seconds: TEXT } });
  const mode = oneOf(['watched', 'idle'], positionals.join(' '));
  return { mode, seconds: wholeNumber('seconds', values.seconds ?? (mode === 'idle' ? 30 : 64)) };
});
if (mode === 'watched') console.log(JSON.stringify(await watched(seconds)));
for (const waits of mode === 'idle' ? (['for pushes', 'for a file, with time following the clock'] as const) : []) {
  console.log(JSON.stringify(await idle(waits, seconds)));
}
