import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { Scene, settled } from '../harness/scene.js';
import counted from './counted-job.js';

function check(input: string) {
  const { error, status, stdout, stderr } = spawnSync('promtool', ['check', 'metrics'], { input, encoding: 'utf8' });
  if (error)
    throw new Error("This test needs promtool on the PATH. It is in Debian's package prometheus.", { cause: error });
  return { status, output: stdout + stderr };
}

test('promtool accepts the metrics of a job that has just started, is running and has ended', async () => {
  const scene = new Scene(counted, {});
  scene.feed.push([{ shop: 'a', cents: 900, at: 5000 }]);
  const app = await scene.start({ workers: 2 });
  const texts = [app.metrics()];
  await settled(app, 1);
  texts.push(app.metrics());
  scene.feed.end();
  await app.done;
  texts.push(app.metrics());
  for (const text of texts) expect(check(text)).toEqual({ status: 0, output: '' });
  expect(check(texts[1]!.replaceAll('records_in_total', 'records_in')).status).not.toBe(0);
});
