/** The example server under load from this process, which is not the one whose event loop is measured. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Agent } from 'node:http';
import { keepCalling } from './callers.js';
import { click, SERVER_ENV, serverArguments } from './clicks-server.js';
import { type Delay, delayMsOf, latencyOf, perSecond, RESOLUTION_MS, type Size } from './figures.js';
import { Tally } from './tally.js';

export async function http(size: Size): Promise<object> {
  const server = spawn(process.execPath, serverArguments(new URL('report-delay.js', import.meta.url)), {
    cwd: size.dir,
    env: { ...process.env, ...SERVER_ENV },
    stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
  });
  const closed = once(server, 'close');
  process.prependListener('exit', () => server.kill('SIGKILL'));
  server.stderr!.on('data', (line: Buffer) => {
    const port = /^{"port":(\d+)}/.exec(String(line))?.[1];
    if (port === undefined) process.stderr.write(line);
    else server.emit('listening', Number(port));
  });
  const [port] = await Promise.race([once(server, 'listening'), closed.then(() => assert.fail('The server ended.'))]);

  const agent = new Agent({ keepAlive: true });
  const tally = new Tally();
  const requestMs: number[] = [];
  const startedAt = performance.now();
  server.send(RESOLUTION_MS);
  await keepCalling(size, async () => {
    const sentAt = performance.now();
    assert.equal((await click(agent, port, tally.next().page)).status, 200);
    requestMs.push(performance.now() - sentAt);
  });
  const requestsPerSecond = perSecond(tally.clicks, startedAt);
  server.send('report');
  const [delay] = (await once(server, 'message')) as [Delay];

  // The server tells a total only in answer to one more click.
  const checker = new Agent({ keepAlive: true, maxSockets: size.callers });
  await Promise.all(
    [...tally.clicksByPage].map(async ([page, clicks]) =>
      assert.deepEqual(await click(checker, port, page), { status: 200, clicks: clicks + 1 }),
    ),
  );
  server.kill('SIGTERM');
  assert.deepEqual(await closed, [0, null]);
  return {
    callers: size.callers,
    requestsPerSecond,
    requestMs: latencyOf(requestMs),
    eventLoopDelayMs: delayMsOf(delay),
  };
}
