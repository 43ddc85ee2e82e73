/** A fixture whose version has been raised is refused. The other formats' own tests do the same for them. */
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { start } from 'millrace';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { Declaration } from '../../../src/connectors/paimon/declaration.js';
import { KeyedUpdates } from '../../../src/connectors/paimon/read/index-updates.js';
import { context } from '../../connectors/drive.js';
import tables, { type Params, sales } from '../../connectors/paimon/jobs/tables.js';
import { all, HandSink, rowsOf } from '../../connectors/paimon/support.js';
import { folderWith } from '../../harness/child.js';
import { Scene } from '../../harness/scene.js';
import { relayHost } from '../../ports/support.js';
import inFlightJob from '../stored-in-flight-job.js';

function copyOf(fixture: string, folder: string = folderWith()): string {
  cpSync(new URL(`../../${fixture}`, import.meta.url), folder, { recursive: true });
  return folder;
}

/** These files start with four letters and their version. */
function raiseVersion(folder: string, pattern: string): void {
  for (const path of globSync(pattern, { cwd: folder, absolute: true })) {
    const bytes = readFileSync(path);
    bytes.writeUInt32LE(99, 4);
    writeFileSync(path, bytes);
  }
}

function replaceIn(path: string, text: string, replacement: string): void {
  writeFileSync(path, readFileSync(path, 'utf8').replace(text, replacement));
}

test('records in flight', async () => {
  const dir = folderWith();
  raiseVersion(copyOf('checkpoint/stored/version-2-in-flight', join(dir, 'checkpoints')), '*.inflight');
  const started = start(inFlightJob, { dir, workers: 1, params: { out: join(dir, 'out.txt'), isKilled: false } });
  await expect(started.then((app) => app.done)).rejects.toThrow(
    /\.inflight .* version 99.* later release.*Upgrade Millrace/,
  );
});

test.each(['input', 'output'])('the log of an %s', async (kind) => {
  const host = relayHost();
  raiseVersion(copyOf('ports/stored/version-1', host.dir), `ports/*/${kind}-*/*.log`);
  await expect(host.start()).rejects.toThrow(
    /\.log has format version 99, so a later release wrote it.*Upgrade Millrace/,
  );
});

test("a Paimon table's snapshot", async () => {
  const root = copyOf('connectors/paimon/stored/version-1/read');
  writeFileSync(join(root, 'sales/snapshot/snapshot-1'), '{ "version": 99 }');
  await expect(rowsOf(sales(root))).rejects.toThrow(/version 99.*Upgrade Millrace/);
});

test("a Paimon source's position", async () => {
  const source = sales(copyOf('connectors/paimon/stored/version-1/read')).source();
  const reads = source.read('snapshot 1, part 1 of 4', { version: 99, snapshot: 2, rows: 0 }, context());
  await expect(all(reads as AsyncIterable<unknown>)).rejects.toThrow(/Paimon table in version .*Upgrade Millrace/);
});

test("a Paimon sink's prepared files", async () => {
  const sink = new HandSink(sales(folderWith()));
  const [prepared] = await sink.prepare([{ day: 'd1', buyer: 'a', cents: 1 }]);
  expect(prepared).toHaveProperty('version', 1);
  await expect(sink.commit([{ ...(prepared as object), version: 99 }])).rejects.toThrow(
    /Paimon table in version .*Upgrade Millrace/,
  );
});

test("a Paimon sink's receipt", async () => {
  const root = folderWith();
  const sink = new HandSink(sales(root));
  await sink.write([{ day: 'd1', buyer: 'a', cents: 1 }]);
  const [receipt] = globSync('sales/millrace/*', { cwd: root, absolute: true });
  const prepared = await sink.prepare([{ day: 'd1', buyer: 'a', cents: 2 }]);
  const restart = () => new HandSink(sales(root)).commit(prepared);
  writeFileSync(receipt!, '{"version":99}');
  await expect(restart()).rejects.toThrow(/later Millrace wrote the receipt.*Upgrade Millrace/);
  for (const text of ['null', '{"version":1}', '{"identifier":1}']) {
    writeFileSync(receipt!, text);
    await expect(restart()).rejects.toThrow('is damaged: it is no receipt');
  }
});

test("a Paimon lookup's index is loaded again instead", async () => {
  const { table } = await new Declaration(join(copyOf('connectors/paimon/stored/version-1/read'), 'sales'), {}).open();
  const since = (position?: object) => all(new KeyedUpdates(table, ['buyer']).since(position as never, new Set()));
  const loading = await since();
  const { position } = loading.at(-1) as { position: object };
  expect(await since(position)).toEqual([]);
  expect(await since({ ...position, layout: 'of a later version' })).toMatchObject(
    loading.map(({ kind }) => ({ kind })),
  );
});

test("a kept table's mark", async () => {
  const scene = new Scene<Omit<Params, 'root'>>(tables, { use: 'keep' });
  copyOf('connectors/paimon/stored/version-1/keep', scene.root);
  replaceIn(join(scene.root, 'totals/snapshot/snapshot-1'), '\\"version\\":1', '\\"version\\":99');
  scene.feed.push([]).end();
  expect((await scene.failure({ workers: 1 })).message).toMatch(/later Millrace.*Upgrade Millrace/);
});
