/** A job's folder whose LMDBs have an entry for each key, and undo logs. Like all of `stored/`, it is never rewritten. */
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { brotliDecompressSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { checkpointsIn, type Manifest, readManifest } from '../../../src/checkpoint/stored/manifest.js';
import { FolderStore } from '../../../src/objects/folder.js';
import { claim, isTrusted, settle } from '../../../src/state/stores/lmdb/origin.js';
import { saveRoot } from '../../../src/state/stores/lmdb/root-files.js';
import { expectSameRows } from '../../harness/scene.js';
import { all, Host, recordsOf } from '../../ports/support.js';
import spilledJob, { AFTER, BEFORE, dueOf, type Event, LAST, type Report, TTL_MS, USERS } from './spilled-job.js';

const EVENTS = [...BEFORE.flat(), ...AFTER, LAST];
const eventsOf = (user: number): Event[] => EVENTS.filter((event) => event.user === user);
const users = (length: number): number[] => Array.from({ length }, (_, user) => user);

function reportOf(user: number): Report {
  const events = eventsOf(user);
  const kept = events.slice(events.findLastIndex(({ leaves }) => leaves) + 1);
  const [last, due] = [kept.at(-1), dueOf(user)];
  const recent = last !== undefined && last.at + TTL_MS > due ? last.n : undefined;
  return { user, due, last, recent, list: kept.map(({ n }) => n), map: kept.map(({ at, n }) => [`at ${at}`, n]) };
}

function dayOf(user: number) {
  const events = eventsOf(user);
  const total = events.reduce((sum, { n }) => sum + n, 0);
  return { user, start: 0, end: 86_400_000, final: true, count: events.length, total, best: events.slice(-1) };
}

async function unpackInto(dir: string): Promise<Manifest> {
  cpSync(fileURLToPath(new URL('stored/version-2-spilled', import.meta.url)), dir, { recursive: true });
  for (const name of readdirSync(dir, { recursive: true, encoding: 'utf8' }).filter((name) => name.endsWith('.br'))) {
    writeFileSync(join(dir, name.slice(0, -'.br'.length)), brotliDecompressSync(readFileSync(join(dir, name))));
    rmSync(join(dir, name));
  }
  const files = new FolderStore(join(dir, 'checkpoints'));
  return readManifest(files, checkpointsIn(await files.list()).at(-1)!);
}

/** Leaves the version as the only reason to rebuild the store. Its root lists nothing, so to reuse it loses state. */
async function vouchFor(store: string, manifest: Manifest, writeOrigin: (store: string) => unknown): Promise<void> {
  const path = join(store, 'origin');
  const { version } = JSON.parse(readFileSync(path, 'utf8'));
  saveRoot(store, manifest.id, new Float64Array(0));
  await writeOrigin(store);
  expect(isTrusted(store)).toBe(true);
  writeFileSync(path, JSON.stringify({ ...JSON.parse(readFileSync(path, 'utf8')), version }));
}

test.each([
  ['was copied, on more workers', 2, undefined],
  ['was synced in its place', 1, settle],
  ['was written in its place since the last boot', 1, claim],
])('a folder with spilled state resumes whole if it %s', async (_, workers, writeOrigin) => {
  const host = new Host(spilledJob);
  const manifest = await unpackInto(host.dir);
  const evicted = join(host.dir, 'millrace-evicted');
  const stores = readdirSync(evicted).map((name) => join(evicted, name));
  const undoLogs = stores.map((store) => join(store, readdirSync(store).find((name) => name.endsWith('.undo'))!));
  const spilled = manifest.steps.filter((step) => step.kind === 'keyed' && step.segments.some((ref) => ref.isStored));
  expect([spilled.length, stores.length]).toEqual([3, 3]);
  if (writeOrigin !== undefined) for (const store of stores) await vouchFor(store, manifest, writeOrigin);

  const app = await host.start({ workers, memory: '1MB', checkpoint: '1s' });
  const after = await app.ports.events.push([...AFTER, LAST]);
  const rows = await all(app.ports.table.scan({}, { after }));
  await app.stop({ drain: true });

  expectSameRows(recordsOf(await all(app.ports.reports)), users(USERS).map(reportOf));
  expectSameRows(recordsOf(await all(app.ports.days)), users(USERS + 1).map(dayOf));
  expectSameRows(
    rows,
    users(USERS).flatMap((user) => reportOf(user).last ?? []),
  );
  expect(app.status().restarts).toBe(0);
  expect(undoLogs.filter((path) => existsSync(path))).toEqual([]);
});
