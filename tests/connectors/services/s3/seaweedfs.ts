/** Runs one SeaweedFS, on loopback, for all the tests of the `s3` project. */
import { spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { AwsClient } from 'aws4fetch';
import type { TestProject } from 'vitest/node';
import { freePorts, HOST } from '../ports.js';

export interface S3Service {
  readonly bucket: string;
  readonly s3: { endpoint: string; region: string; accessKeyId: string; secretAccessKey: string };
}

declare module 'vitest' {
  interface ProvidedContext {
    s3Service: S3Service;
  }
}

const BUCKET = 'millrace';
const REGION = 'us-east-1';
const START_TIMEOUT_MS = 90_000;
const ADMIN = { accessKeyId: 'dummy-admin', secretAccessKey: 'dummy-admin-secret' };
/** The tests are no admin, for whom SeaweedFS would make any bucket that is written to. */
const USER = { accessKeyId: 'dummy-user', secretAccessKey: 'dummy-user-secret' };
const PARTS = ['master', 'volume', 'filer', 's3'];
const PORT_FLAGS = PARTS.flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
const MISSING = `These tests need SeaweedFS, and "weed" is not on PATH. Install it with:
  micromamba create -y -p "$PWD/.cache/seaweedfs" -c conda-forge seaweedfs=4.18
  export PATH="$PATH:$PWD/.cache/seaweedfs/bin"`;

export default async function setup(project: TestProject): Promise<() => Promise<void>> {
  if (spawnSync('weed', ['version']).error !== undefined) throw new Error(MISSING);
  const folder = mkdtempSync(join(tmpdir(), 'seaweedfs-'));
  const identities = [identityOf(ADMIN, ['Admin']), identityOf(USER, ['Read', 'Write', 'List'])];
  writeFileSync(join(folder, 's3.json'), JSON.stringify({ identities }));
  const ports = await freePorts(PORT_FLAGS.length);
  const portOf = (flag: string) => ports[PORT_FLAGS.indexOf(flag)];
  const log = openSync(join(folder, 'log'), 'w');
  // One volume is enough, and a new master takes many seconds to make more.
  const env = { ...process.env, WEED_MASTER_VOLUME_GROWTH_COPY_1: '1' };
  const weed = spawn('weed', argumentsFor(folder, ports), { cwd: folder, env, stdio: ['ignore', log, log] });
  closeSync(log);
  const exited = once(weed, 'exit');
  // Its data is thrown away, and a graceful stop takes many seconds.
  const kill = () => void weed.kill('SIGKILL');
  process.once('exit', kill);
  const stop = async () => {
    kill();
    await exited;
    rmSync(folder, { recursive: true, force: true });
    // No flag moves these sockets.
    for (const part of PARTS)
      rmSync(`/tmp/seaweedfs-${part}-grpc-${portOf(`${part}.port.grpc`)}.sock`, { force: true });
  };

  const endpoint = `http://${HOST}:${portOf('s3.port')}`;
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await takesWrites(endpoint))) {
    if (weed.exitCode !== null || weed.signalCode !== null || Date.now() > deadline) {
      const tail = readFileSync(join(folder, 'log'), 'utf8').slice(-4000);
      await stop();
      throw new Error(`SeaweedFS did not start. Its log ends:\n${tail}`);
    }
    await sleep(100);
  }
  project.provide('s3Service', { bucket: BUCKET, s3: { endpoint, region: REGION, ...USER } });
  return stop;
}

function identityOf({ accessKeyId, secretAccessKey }: typeof USER, actions: string[]) {
  return { name: accessKeyId, credentials: [{ accessKey: accessKeyId, secretKey: secretAccessKey }], actions };
}

function argumentsFor(folder: string, ports: number[]): string[] {
  const flags = {
    ...Object.fromEntries(PORT_FLAGS.map((flag, i) => [flag, ports[i]])),
    dir: folder,
    ip: HOST,
    'ip.bind': HOST,
    'master.peers': 'none',
    'master.telemetry': false,
    'master.volumeSizeLimitMB': 4096,
    'volume.max': 8,
    'volume.minFreeSpace': '100MiB',
    'filer.localSocket': join(folder, 'filer.sock'),
    s3: true,
    's3.config': join(folder, 's3.json'),
    's3.localSocket': join(folder, 's3.sock'),
    's3.port.iceberg': 0,
  };
  return ['server', ...Object.entries(flags).map(([name, value]) => `-${name}=${value}`)];
}

/** SeaweedFS 4.18 takes one write, and then holds all others until it is 15 seconds old. */
async function takesWrites(endpoint: string): Promise<boolean> {
  const admin = new AwsClient({ ...ADMIN, service: 's3', region: REGION, retries: 0 });
  const put = async (path: string, body: string) => {
    const reply = await admin.fetch(`${endpoint}/${path}`, {
      method: 'PUT',
      body,
      signal: AbortSignal.timeout(2000),
    });
    await reply.arrayBuffer();
    return reply.ok;
  };
  try {
    await put(BUCKET, '');
    return (await put(`${BUCKET}/${randomUUID()}`, 'first')) && (await put(`${BUCKET}/${randomUUID()}`, 'second'));
  } catch {
    return false;
  }
}
