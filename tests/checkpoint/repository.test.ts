import { deepStrictEqual } from 'node:assert';
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { MillraceError } from '../../src/base/errors.js';
import { startingPointOf } from '../../src/checkpoint/resume/starting-point.js';
import { SegmentLog } from '../../src/checkpoint/store/segment-log.js';
import { snapshotOf } from '../../src/checkpoint/stored/snapshot.js';
import { Key, keyGroupOf } from '../../src/data/stored/key.js';
import { FolderStore } from '../../src/objects/folder.js';
import type { FileStore } from '../../src/objects/store.js';
import { entryKey, entryValue, FIRST_IN_RUN, nextEntry, RunWriter } from '../../src/state/stored/runs.js';
import type { SegmentRef } from '../../src/state/stores/partition-store.js';
import { keyOf, temporaryFolder } from '../state/support.js';
import { applied, type Change, openRepository, restoredFrom, runsOf } from './support.js';

/** Few key groups keep compaction quick. */
const OWNER = { step: 'step', from: 10, to: 14 };
const KEYS: number[] = [];
for (let key = 0; KEYS.length < 2000; key++) {
  const group = keyGroupOf(keyOf(key).hash);
  if (group >= OWNER.from && group < OWNER.to) KEYS.push(key);
}

async function startJob(compresses = false) {
  const folder = temporaryFolder();
  const storage = await FolderStore.open(folder);
  const repository = await openRepository(storage, 'first', compresses);
  const log = repository.openLog(OWNER, []);
  onTestFinished(() => repository.close());
  async function checkpoint(changes: Change[]): Promise<SegmentRef[]> {
    await log.append(runsOf(changes));
    const segments = await log.seal(false);
    const steps = [
      { kind: 'keyed', id: 'step', schema: {} as never, versions: new Map(), slots: [], segments } as const,
    ];
    await repository.publish({ ...repository.latest, checkpoint: repository.latest.checkpoint + 1, steps });
    return segments;
  }
  return { folder, storage, repository, log, checkpoint };
}

async function restore(storage: FileStore): Promise<Map<string, unknown>> {
  const { segments } = snapshotOf((await startingPointOf(storage, { run: '' })).manifest.steps, 'keyed', 'step')!;
  return restoredFrom(new SegmentLog({ files: storage, compresses: false }, OWNER, segments));
}

describe('compaction', () => {
  const ROUNDS = 24;
  const padding = 'v'.repeat(2000);
  const keysOf = (round: number): number[] => KEYS.slice(round * 30, round * 30 + 30);
  const values = (namespace: number, keys: number[], round: number): Change[] =>
    keys.map((key) => [namespace, key, round + padding]);
  /** Every workload starts from a value for each of these in namespace 0. */
  const base = KEYS.slice(0, 600);
  const WORKLOADS: Record<string, (round: number) => Change[]> = {
    'updates of every key': (round) => values(0, base, round),
    'updates of a few keys': (round) => values(0, keysOf(round % 20), round),
    deletions: (round) => [
      ...values(1 + round, base, round),
      ...base.map((key): Change => [round, key]).slice(round === 0 ? 300 : 0),
    ],
    'dropped tables': (round) => [
      ...values(1 + round, base, round),
      ...(round > 0 ? [{ drop: round, entries: 600 }] : []),
    ],
  };

  it.each(Object.keys(WORKLOADS))('keeps the folder in proportion to the live state under %s', async (workload) => {
    const { folder, storage, repository, log, checkpoint } = await startJob();
    const model = applied(values(0, base, -1));
    await checkpoint(values(0, base, -1));
    for (let round = 0; round < ROUNDS; round++) {
      const changes = WORKLOADS[workload]!(round);
      applied(changes, model);
      const segments = await checkpoint(changes);
      // Without this wait, how far compaction lags would depend on the machine.
      await Promise.all((log as unknown as { compactions: Map<Promise<void>, unknown> }).compactions.keys());
      const used = new Set([
        ...segments.map(({ file }) => file),
        ...log.files,
        `${repository.latest.checkpoint}.manifest`,
      ]);
      const names = readdirSync(folder);
      expect(names.toSorted()).toEqual([...used].sort());
      expect(segments.length).toBeLessThanOrEqual(18);
      const diskBytes = names.reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);
      expect(diskBytes).toBeLessThan(model.size * padding.length * 5);
    }
    deepStrictEqual(await restore(storage), model);
  });

  it('loses nothing when checkpoints overtake it, and leaves no unfinished file when closed', async () => {
    const { folder, storage, repository, checkpoint } = await startJob();
    const model = applied(values(0, base, -1));
    await checkpoint(values(0, base, -1));
    for (let round = 0; round < 60; round++) {
      const changes: Change[] = [
        [0, KEYS[round]!],
        [1, KEYS[round % 7]!, round],
      ];
      if (round % 25 === 24) changes.push({ drop: 1, entries: 7 });
      applied(changes, model);
      expect((await checkpoint(changes)).length).toBeLessThanOrEqual(48);
    }
    await repository.close();
    expect(readdirSync(folder).filter((name) => !/\.(segment|manifest)$/.test(name))).toEqual([]);
    deepStrictEqual(await restore(storage), model);
  });

  it('sets aside what it has no memory for, away from the checkpoints', async () => {
    const files = await FolderStore.open(temporaryFolder());
    const key = new Key();
    const [table, words] = [{ slot: 0, namespace: 0 }, Int32Array.of((OWNER.from << 24) | 2, 8, 0, 0, 0, 0)];
    const log = new SegmentLog({ files, compresses: false }, OWNER, []);
    let segments: SegmentRef[] = [];
    for (const first of [0, 50_000]) {
      const out = new RunWriter();
      for (let n = first; n < first + 150_000; n++) out.copyEntry(table, words.fill(n, 2, 4).fill(first, 4), 0);
      await log.append(out.borrow());
      segments = await log.seal(false);
    }
    await log.close();

    const scratch = await FolderStore.open(temporaryFolder());
    const memory = { bufferBytes: () => 0, scratch: async () => scratch };
    const restored = new SegmentLog({ files, compresses: false }, OWNER, segments, memory);
    const values: number[] = [];
    let [entries, mostFiles] = [0, 0];
    for (let runs = await restored.restore(false); runs !== undefined; runs = await restored.restore(false)) {
      for (let at = FIRST_IN_RUN; at < runs.length; at = nextEntry(runs, at), entries++)
        values[runs[entryKey(runs, at, key).at]!] = runs[entryValue(runs, at)]!;
      mostFiles = Math.max(mostFiles, (await scratch.list()).length);
    }
    expect([entries, mostFiles, await scratch.list()]).toEqual([200_000, 1, []]);
    deepStrictEqual(
      values,
      Array.from({ length: 200_000 }, (_, n) => (n < 50_000 ? 0 : 50_000)),
    );
  });

  it('takes a large key group in parts, and keeps a drop ahead of what followed it', async () => {
    const { storage, log, checkpoint } = await startJob();
    const keys = KEYS.filter((key) => keyGroupOf(keyOf(key).hash) === OWNER.from);
    const large = (namespace: number, some: number[]): Change[] =>
      some.map((key) => [namespace, key, 'v'.repeat(30_000)]);
    const model = new Map<string, unknown>();
    const rounds: Change[][] = [
      large(0, keys),
      [[1, keys[0]!, 'dropped']],
      [{ drop: 1, entries: 1 }, ...large(2, keys.slice(0, 80))],
      large(1, keys.slice(1, 80)),
      ...Array.from({ length: 16 }, (_, round): Change[] => [[3, keys[round]!, round]]),
    ];
    let segments: SegmentRef[] = [];
    for (const changes of rounds) {
      applied(changes, model);
      segments = await checkpoint(changes);
      await Promise.all((log as unknown as { compactions: Map<Promise<void>, unknown> }).compactions.keys());
    }
    expect(segments.length).toBeLessThan(16);
    deepStrictEqual(await restore(storage), model);
    const restored = new SegmentLog({ files: storage, compresses: false }, OWNER, segments);
    onTestFinished(() => restored.close());
    expect((await restored.restore(false))!.byteLength).toBeLessThan(6e6);
  });

  it('fails a later checkpoint if it finds damage', async () => {
    const { folder, checkpoint } = await startJob();
    const { file } = (await checkpoint([[0, KEYS[0]!, 0]]))[0]!;
    writeFileSync(join(folder, file), 'nonsense');
    const carryOn = async (): Promise<void> => {
      for (let round = 0; round < 60; round++) await checkpoint([[0, KEYS[0]!, round]]);
    };
    await expect(carryOn()).rejects.toThrow(file);
  });
});

it('never seals after a failed write, since the checkpoint would lack changes', async () => {
  const { storage, log, checkpoint } = await startJob();
  vi.spyOn(storage, 'create').mockRejectedValueOnce(new Error('disk full'));
  await expect(checkpoint([[0, KEYS[0]!, 0]])).rejects.toThrow('disk full');
  await expect(log.seal(false)).rejects.toThrow('disk full');
});

describe('opening a folder', () => {
  it("keeps the run and the latest checkpoint, removes a crash's leftovers, and spares other files", async () => {
    const { folder, log, checkpoint } = await startJob();
    for (let round = 0; round < 9; round++) await checkpoint([]);
    const { file } = (await checkpoint([[0, KEYS[0]!, 'published']]))[0]!;
    await log.append(runsOf([[0, KEYS[0]!, 'only sealed']]));
    await log.seal(false);
    for (const name of ['9.manifest', '11.manifest.unfinished', 'notes.txt']) writeFileSync(join(folder, name), '');

    const storage = await FolderStore.open(folder);
    expect((await openRepository(storage, 'second')).latest).toMatchObject({ checkpoint: 10, run: 'first' });
    expect(readdirSync(folder).sort()).toEqual(['10.manifest', file, 'notes.txt'].sort());
    expect([...(await restore(storage)).values()]).toEqual(['published']);
  });

  it('refuses segments that have lost their manifest, and leaves them', async () => {
    const { folder, storage, checkpoint } = await startJob();
    const { file } = (await checkpoint([[0, KEYS[0]!, 0]]))[0]!;
    rmSync(join(folder, '1.manifest'));
    await expect(openRepository(storage, 'second')).rejects.toThrow(folder);
    expect(readdirSync(folder)).toEqual([file]);
  });

  it('does not fall back from a damaged manifest to an older one', async () => {
    const { folder, storage } = await startJob();
    writeFileSync(join(folder, '1.manifest'), '');
    await expect(openRepository(storage, 'second')).rejects.toThrow(/1\.manifest .* is damaged/);
  });
});

describe.each(['segment', 'compressed segment', 'manifest'])('a %s', (kind) => {
  /** Restores with other bytes in the file's place, from memory, since there are thousands of cases. */
  async function tamperer() {
    const { folder, storage, checkpoint } = await startJob(kind.startsWith('compressed'));
    await checkpoint([
      [0, KEYS[0]!, 'value'],
      [0, KEYS[1]!],
      [5, KEYS[2]!, 1],
    ]);
    const files = new Map(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]));
    const name = [...files.keys()].find((each) => each.endsWith(kind.split(' ').at(-1)!))!;
    const restoreWith = (bytes: Buffer): Promise<unknown> =>
      restore({
        ...storage,
        list: async () => [...files.keys()],
        async open(wanted: string) {
          const source = wanted === name ? bytes : files.get(wanted)!;
          const read = async (target: Uint8Array, offset: number) => void source.copy(target, 0, offset);
          return { sizeBytes: source.length, read, close: async () => {} };
        },
      } as unknown as FileStore).catch((error: unknown) => error);
    return { folder, storage, name, bytes: files.get(name)!, restoreWith };
  }

  it('that is cut anywhere, extended, or has any bit flipped, is refused by name', async () => {
    const { name, bytes, restoreWith } = await tamperer();
    expect(await restoreWith(bytes)).toHaveProperty('size', 2);
    const cases = new Map<string, Buffer>([['extended', Buffer.concat([bytes, Buffer.alloc(8)])]]);
    for (let at = 0; at < bytes.length; at++) {
      cases.set(`cut at ${at}`, bytes.subarray(0, at));
      for (let bit = 0; bit < 8; bit++) {
        const flipped = Buffer.from(bytes);
        flipped[at]! ^= 1 << bit;
        cases.set(`bit ${bit} of byte ${at}`, flipped);
      }
    }
    const missed = [];
    for (const [damage, damaged] of cases) {
      const outcome = await restoreWith(damaged);
      if (!(outcome instanceof MillraceError && outcome.message.includes(name))) missed.push(damage);
    }
    expect(missed).toEqual([]);
  });

  it('of a newer version is refused with that version', async () => {
    const { folder, storage, name, bytes } = await tamperer();
    bytes.writeUInt32LE(99, 4);
    writeFileSync(join(folder, name), bytes);
    await expect(restore(storage)).rejects.toThrow(`${name} in ${folder} has format version 99`);
    await expect(restore(storage)).rejects.toThrow('Upgrade Millrace');
  });
});

it('names a segment that is missing', async () => {
  const { folder, storage, checkpoint } = await startJob();
  const { file } = (await checkpoint([[0, KEYS[0]!, 0]]))[0]!;
  rmSync(join(folder, file));
  await expect(restore(storage)).rejects.toThrow(`${file} in ${folder} is damaged: it is missing`);
});
