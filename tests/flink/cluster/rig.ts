/** Gives a file of tests a cluster of its own, and the shop's input. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, afterEach, beforeAll, expect } from 'vitest';
import { FlinkCluster, TASK_MANAGERS } from '../../harness/flink-cluster.js';
import { TestNetwork } from './network.js';
import { ShopSite } from './shop-site.js';

const SMALL_JVM = ['-Xmx256m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'];
const PATIENCE_MS = 180_000;

export interface Rig {
  network: TestNetwork;
  cluster: FlinkCluster;
  site: ShopSite;
  /** The flags that name the cluster, with that many workers. */
  flags(workers: number, perSlot?: number): string[];
}

/** Waits until `read` gives something other than undefined or false. */
export async function eventually<T>(what: string, read: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(100)) {
    const value = await read();
    if (value !== undefined && value !== false) return value!;
  }
  throw new Error(`This did not happen in time: ${what}.`);
}

export function useRig(orders: number, jobManager: Record<string, string> = {}): Rig {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'millrace-cluster-')));
  const rig = {
    flags: (workers, perSlot = 1) => {
      return ['--flink', rig.cluster.url, '--workers', `${workers}`, '--workers-per-slot', `${perSlot}`];
    },
  } as Rig;
  beforeAll(async () => {
    rig.network = await TestNetwork.open();
    mkdirSync(join(folder, 'my shop'));
    rig.site = await ShopSite.create(join(folder, 'my shop'), orders);
    rig.cluster = await FlinkCluster.start({ folder, jvmFlags: SMALL_JVM, places: rig.network.places, jobManager });
  });
  afterEach(async ({ task }) => {
    const { cluster } = rig;
    if (task.result?.state === 'fail') console.error(cluster.logs);
    const { jobs } = await cluster.get<{ jobs: { id: string; status: string }[] }>('/jobs');
    const left = jobs.filter(({ status }) => !['FINISHED', 'FAILED', 'CANCELED'].includes(status));
    for (const { id } of left) await fetch(`${cluster.url}/jobs/${id}`, { method: 'PATCH' });
    await eventually('the Node processes and their folders are gone', () =>
      TASK_MANAGERS.every((number) => cluster.nodesOf(number).length + cluster.unpackedOf(number).length === 0),
    );
    expect(left).toEqual([]);
  });
  afterAll(async () => {
    await rig.cluster?.stop();
    await rig.network?.close();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  return rig;
}
