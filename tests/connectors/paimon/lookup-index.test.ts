/** What a lookup's index is told, without a job around it. */
import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Declaration } from '../../../src/connectors/paimon/declaration.js';
import { paimon } from '../../../src/connectors/paimon/handle.js';
import { PaimonLookup } from '../../../src/connectors/paimon/read/lookup.js';
import type { IndexPosition } from '../../../src/contracts/internal/external-table.js';
import { KEY_GROUPS } from '../../../src/data/stored/key.js';
import { editFooters, setOptions } from './other-engines.js';
import { all, newPath, rowsOf, writeTo } from './support.js';

const schema = { columns: { id: 'int', v: 'int?', at: 'int?' }, key: ['id'], options: { bucket: 1 } } as const;
const EVERY_GROUP = new Set(Array.from({ length: KEY_GROUPS }, (_, group) => group));

async function lookupIn(path: string): Promise<PaimonLookup> {
  const lookup = new PaimonLookup(new Declaration(path, schema), ['id']);
  await lookup.open({ signal: new AbortController().signal } as never);
  return lookup;
}

test('records that another program expires, by options that the table does not store, leave the index', async () => {
  const path = newPath();
  await writeTo(paimon(path, schema), [{ id: 1, at: 1 }, { id: 2 }]);
  const lookup = await lookupIn(path);
  const { position } = (await all(lookup.updatesSince(undefined, EVERY_GROUP))).at(-1) as never;
  await paimon(path, { options: { 'record-level.expire-time': '1d', 'record-level.time-field': 'at' } }).expire();
  expect(await all(lookup.updatesSince(position, EVERY_GROUP))).toMatchObject([
    { kind: 'entries', entries: [[2, null, null, 0, expect.any(Number)]] },
    { kind: 'sweep' },
    { kind: 'position' },
  ]);
});

test("a row starts anew after another writer's deletion, and has the older option's default", async () => {
  const path = newPath();
  await paimon(path, schema).create();
  setOptions(path, {
    'merge-engine': 'partial-update',
    'partial-update.remove-record-on-delete': 'true',
    'sequence.field': 'at',
    'fields.v.default-value': '7',
  });
  const lookup = await lookupIn(path);
  const deleted = lookup.merge(undefined, [1, 100, 1, 3, 0]);
  expect(lookup.rowOf(lookup.merge(deleted, [1, null, 2, 0, 1]))).toEqual({ id: 1, v: 7, at: 2 });
});

describe('a deletion that carries values', () => {
  /** Applies the updates since its last call to an index of one key, and gives that key's row. */
  function indexOf(lookup: PaimonLookup): () => Promise<unknown> {
    let position: IndexPosition | undefined;
    let held: { entry: unknown; stamp: number } | undefined;
    return async () => {
      for await (const update of lookup.updatesSince(position, EVERY_GROUP)) {
        if (update.kind === 'position') position = update.position;
        if (update.kind === 'sweep' && held?.stamp !== update.stamp) held = undefined;
        if (update.kind !== 'entries') continue;
        const { entries, stamp } = update;
        for (const each of entries) {
          const entry = lookup.merge(stamp > 0 ? held?.entry : undefined, each);
          held = entry === undefined ? undefined : { entry: structuredClone(entry), stamp };
        }
      }
      return held && lookup.rowOf(held.entry);
    };
  }

  test.each([
    { parquet: '1.15.2', isLoaded: false, compacts: false, v: null },
    { parquet: '1.15.2', isLoaded: true, compacts: false, v: null },
    { parquet: '1.16.0', isLoaded: false, compacts: false, v: 100 },
    { parquet: '1.16.0', isLoaded: true, compacts: false, v: 100 },
    { parquet: '1.16.0', isLoaded: false, compacts: true, v: null },
  ])('leaves the row that a scan gives: %j', async ({ parquet, isLoaded, compacts, v }) => {
    const path = newPath();
    const table = paimon(path, { ...schema, options: { bucket: 1, 'write-only': true } });
    await writeTo(table, [{ id: 1, v: 100 }], [{ id: 1, v: 100, _kind: '-D' }]);
    await editFooters(path, (footer) => Object.assign(footer, { created_by: `parquet-mr version ${parquet}` }));
    setOptions(path, { 'merge-engine': 'partial-update', 'partial-update.remove-record-on-delete': 'true' });
    const rowNow = indexOf(await lookupIn(path));
    if (!isLoaded) {
      const [second, hidden] = ['snapshot/snapshot-2', 'hidden'].map((name) => join(path, name)) as [string, string];
      renameSync(second, hidden);
      expect(await rowNow()).toEqual({ id: 1, v: 100, at: null });
      renameSync(hidden, second);
    }
    expect(await rowNow()).toBeUndefined();
    if (compacts) await table.compact({ full: true });
    await writeTo(table, [{ id: 1, at: 2 }]);
    expect([await rowNow(), ...(await rowsOf(table))]).toEqual(Array(2).fill({ id: 1, v, at: 2 }));
  });
});
