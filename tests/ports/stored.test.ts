import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { copy, finish, remove } from './losses.js';
import { idsOf, recordsOf, relayHost } from './support.js';

describe('a stored folder', () => {
  function hostWith(fixture: string): ReturnType<typeof relayHost> {
    const host = relayHost();
    copy(fileURLToPath(new URL(`stored/${fixture}`, import.meta.url)), host.dir);
    return host;
  }

  test('a checkpoint of version 2 in a `storage` resumes without a `dir`, with ids that do not go back', async () => {
    const host = hostWith('version-1');
    const app = await host.start({ dir: undefined, checkpoint: { storage: join(host.dir, 'checkpoints') } });
    const batches = await finish(app);
    expect(idsOf(recordsOf(batches))).toEqual([99]);
    expect(batches[0]!.id).toBeGreaterThan(1000);
  });

  test('from before there were ledgers is refused without a log, or without its oldest batch', async () => {
    const host = hostWith('version-1');
    remove(host.logFolder('output', 'out'), '1.log');
    await expect(host.start()).rejects.toThrow(/lacks batch 1\b.*discard: \['out'\]/s);
    remove(host.dir, 'ports');
    await expect(host.start()).rejects.toThrow(/is gone.*discard: \['in', 'out'\]/s);
  });

  // Three batches of a record each were committed, the first was acknowledged, and the job was stopped.
  test('with ledgers and notes of version 1 resumes, and each of them shows a loss', async () => {
    const batches = await finish(await hostWith('version-1-ledgers').start());
    expect(idsOf(batches)).toEqual([1, 2, 3]);
    expect(idsOf(recordsOf(batches))).toEqual([1, 2, 99]);
    for (const others of [['port-ledgers'], ['checkpoints/ports.opened', 'checkpoints/ports.closed']]) {
      const host = hostWith('version-1-ledgers');
      for (const path of ['ports', ...others]) remove(host.dir, path);
      await expect(host.start()).rejects.toThrow(/lacks batches 1 to 2\b.*discard: \['out'\]/s);
    }
  });
});
