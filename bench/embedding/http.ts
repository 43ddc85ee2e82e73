/** The example server under load from this process, which is not the one whose event loop is measured. */
import assert from 'node:assert/strict';
import { Agent } from 'node:http';
import { JobProcess } from '../../tests/harness/job-process.js';
import { keepCalling } from './callers.js';
import { click, SERVER_ENV, serverArguments } from './clicks-server.js';
import { type Delay, delayMsOf, latencyOf, perSecond, RESOLUTION_MS, type Size } from './figures.js';
import { Tally } from './tally.js';

const PORT_LINE = /^{"port":(\d+)}/m;

export async function http(size: Size): Promise<object> {
  const delays: Delay[] = [];
  const server = new JobProcess([process.execPath, ...serverArguments(new URL('report-delay.js', import.meta.url))], {
    cwd: size.dir,
    env: SERVER_ENV,
    onMessage: (delay: Delay) => delays.push(delay),
  });
  server.process.stderr.on('data', (text: string) => PORT_LINE.test(text) || process.stderr.write(text));
  await server.until(() => PORT_LINE.test(server.stderr));
  const port = Number(PORT_LINE.exec(server.stderr)![1]);

  const agent = new Agent({ keepAlive: true });
  const tally = new Tally();
  const requestMs: number[] = [];
  const startedAt = performance.now();
  server.process.send(RESOLUTION_MS);
  await keepCalling(size, async () => {
    const sentAt = performance.now();
    assert.equal((await click(agent, port, tally.next().page)).status, 200);
    requestMs.push(performance.now() - sentAt);
  });
  const requestsPerSecond = perSecond(tally.clicks, startedAt);
  server.process.send('report');
  await server.until(() => delays.length > 0);

  // The server tells a total only in answer to one more click.
  const checker = new Agent({ keepAlive: true, maxSockets: size.callers });
  await Promise.all(
    [...tally.clicksByPage].map(async ([page, clicks]) =>
      assert.deepEqual(await click(checker, port, page), { status: 200, clicks: clicks + 1 }),
    ),
  );
  assert.equal((await server.kill('SIGTERM')).code, 0);
  return {
    callers: size.callers,
    requestsPerSecond,
    requestMs: latencyOf(requestMs),
    eventLoopDelayMs: delayMsOf(delays[0]!),
  };
}
