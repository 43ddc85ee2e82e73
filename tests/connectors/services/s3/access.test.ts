/** Whole jobs of the built package, with its own copy of the credential providers. */
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { s3Storage } from 'millrace/s3';
import { expect, test, vi } from 'vitest';
import { Child, folderWith, MAIN } from '../../../harness/child.js';
import { listening, relay } from '../../../harness/relay.js';
import { assumedKeys, ROLE } from '../../../objects/mock-roles.js';
import { mockS3 } from '../../../objects/mock-s3.js';
import { SPILLED, Tally } from '../../../runtime/recovery/runs.js';
import { freshPrefix } from './prefix.js';

const COPY = `
  import { csv, files, job, stdout } from 'millrace';
  export default job(import.meta.url, (flow, { from, to }) => {
    const rows = flow.from('in', csv(from, { cents: 'int' }));
    rows.to('out', to ? files(to, { format: 'csv', columns: { cents: 'int' } }) : stdout());
  });`;

test('a job with a web identity and no keys keeps its checkpoints and its files in a bucket', async () => {
  const { location, s3 } = freshPrefix();
  const tokens = await mockS3(assumedKeys(s3));
  const cwd = folderWith({ 'job.ts': COPY, 'in.csv': 'cents\n7\n', token: 'dummy-token' });
  const env = {
    AWS_ENDPOINT_URL_S3: s3.endpoint,
    AWS_ENDPOINT_URL_STS: tokens.s3.endpoint,
    AWS_WEB_IDENTITY_TOKEN_FILE: join(cwd, 'token'),
    AWS_ROLE_ARN: ROLE,
  };
  const run = (...flags: string[]) =>
    new Child(cwd, [process.execPath, MAIN, 'run', 'job.ts', '--workers', '1', ...flags], env).succeeded();
  const storage = ['--checkpoint-storage', `${location}/checkpoints`];
  const { stderr } = await run('--param', 'from=in.csv', '--param', `to=${location}/out`, ...storage);
  expect(stderr).not.toMatch(/SDK|Warning/);
  // The main thread and the worker.
  expect(tokens.seen).toHaveLength(2);
  expect((await run('--param', `from=${location}/out/*.csv`)).stdout).toBe('{"cents":7}\n');
});

test("an outage of the checkpoints' bucket shows in that job's status alone, and passes without a restart", async () => {
  const { location, s3 } = freshPrefix();
  let isDown = false;
  const sockets: Socket[] = [];
  const front = createServer((socket) => {
    sockets.push(socket);
    if (isDown) socket.destroy();
    else relay(socket, new URL(s3.endpoint).port);
  });
  const endpoint = `http://127.0.0.1:${await listening(front)}`;
  const [tally, other] = [new Tally(SPILLED), new Tally(SPILLED)];
  const storage = s3Storage(location, { ...s3, endpoint });
  const app = await tally.round().start({ workers: 1, checkpoint: { every: '50ms', storage } });
  const bystander = await other.round().start({ workers: 1 });
  await tally.committed(app);

  isDown = true;
  for (const socket of sockets) socket.destroy();
  tally.round();
  const outage = { kind: 'outage', problem: expect.stringContaining(`S3 at ${endpoint} is failing`) };
  await vi.waitFor(() => expect(app.status().diagnoses).toContainEqual(expect.objectContaining(outage)), 30_000);
  expect(app.status().healthy).toBe(false);
  // Each job is probed once a second.
  await new Promise((resolve) => setTimeout(resolve, 1200));
  expect(bystander.status().diagnoses.map(({ kind }) => kind)).not.toContain('outage');

  isDown = false;
  await vi.waitUntil(() => app.status().healthy, 30_000);
  tally.end();
  other.end();
  await Promise.all([app.done, bystander.done]);
  expect(app.status()).toMatchObject({ restarts: 0, failedCheckpoints: 0 });
  tally.expectCounts();
});
