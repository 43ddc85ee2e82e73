/** Expiry by writers and expirers in any zone. */
import { readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { paimon } from 'millrace/paimon';
import { afterEach, expect, test, vi } from 'vitest';
import { type FileEntry, MANIFEST_SCHEMA } from '../../../src/connectors/paimon/format/manifest-records.js';
import { decodeAvro } from '../../../src/formats/avro/container.js';
import { filesIn, newPath, rowsOf, writeTo } from './support.js';

const HOUR_MS = 3_600_000;
const NOON = Date.UTC(2024, 0, 15, 12);
const [WEST, EAST] = ['America/Los_Angeles', 'Asia/Tokyo'];
const KEEP_ONE = { 'snapshot.num-retained.min': 1, 'snapshot.num-retained.max': 1 };
const BY_UPDATE = { 'partition.expiration-time': '6h', 'partition.expiration-strategy': 'update-time' };

const tableAt = (path: string, options = {}) =>
  paimon(path, {
    columns: { part: 'string', id: 'int', at: 'timestamp(3)?' },
    key: ['part', 'id'],
    partitionBy: ['part'],
    options: { bucket: 1, 'write-only': true, ...options },
  });

function be(zone: string, hoursAfterNoon: number): void {
  vi.stubEnv('TZ', zone);
  vi.setSystemTime(NOON + hoursAfterNoon * HOUR_MS);
}

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

test.each([
  [WEST, -8],
  [EAST, 9],
])("in %s a file's creation time is that on the wall clock, as Paimon reads it", async (zone, offsetHours) => {
  const path = newPath();
  be(zone, 0);
  await writeTo(tableAt(path), [{ part: 'a', id: 1 }]);
  const manifest = readFileSync(join(path, filesIn(path, /manifest-[^l]/)[0]!));
  const [entry] = await decodeAvro<FileEntry>(MANIFEST_SCHEMA, manifest);
  expect(entry!._FILE._CREATION_TIME).toBe(NOON + offsetHours * HOUR_MS);
});

// A writer in UTC stamps its files with epoch times, as the first release did in every zone.
const PAIRS = [WEST, 'UTC', EAST].flatMap((writer) => [WEST, EAST].map((expirer) => [writer, expirer]));

test.each(PAIRS)('a partition that was updated in %s expires on time in %s', async (writer, expirer) => {
  for (const hasSnapshot of [true, false]) {
    const path = newPath();
    be(writer, 0);
    await writeTo(tableAt(path), [{ part: 'a', id: 1 }]);
    if (!hasSnapshot) {
      for (const name of filesIn(path, /parquet$/)) utimesSync(join(path, name), new Date(), new Date());
      be(writer, 5);
      await writeTo(tableAt(path), [{ part: 'b', id: 1 }]);
      await tableAt(path, KEEP_ONE).expire();
    }
    be(expirer, 5.9);
    expect((await tableAt(path, BY_UPDATE).expire()).partitions).toBe(0);
    be(expirer, 6.1);
    expect((await tableAt(path, BY_UPDATE).expire()).partitions).toBe(1);
  }
});

test.each([
  [EAST, EAST, '2024-01-15 21:00:00'],
  [WEST, WEST, '2024-01-15 04:00:00'],
  [WEST, EAST, '2024-01-15 04:00:00'],
  ['UTC', EAST, '2024-01-15 12:00:00'],
])('a partition that is named for the time in %s expires on time in %s', async (writer, expirer, part) => {
  const table = tableAt(newPath(), { 'partition.expiration-time': '6h' });
  be(writer, 0);
  await writeTo(table, [{ part, id: 1 }]);
  be(expirer, 5.9);
  expect((await table.expire()).partitions).toBe(0);
  be(expirer, 6.1);
  expect((await table.expire()).partitions).toBe(1);
});

test.each([
  [WEST, '2024-01-15T04:00:00'],
  [EAST, '2024-01-15T12:00:00'],
])('in %s a record with the time %s, which has no zone, lives its whole life', async (zone, at) => {
  const table = tableAt(newPath(), { 'record-level.expire-time': '6h', 'record-level.time-field': 'at' });
  be(zone, 0);
  await writeTo(table, [{ part: 'a', id: 1, at }]);
  be(zone, 5.9);
  await table.expire();
  expect(await rowsOf(table)).toHaveLength(1);
  be(zone, 6.1);
  await table.expire();
  expect(await rowsOf(table)).toEqual([]);
});
