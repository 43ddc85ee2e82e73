/** What a lookup's index is told, without a job around it. */
import { expect, test } from 'vitest';
import { Declaration } from '../../src/connectors/paimon/declaration.js';
import { paimon } from '../../src/connectors/paimon/handle.js';
import { PaimonLookup } from '../../src/connectors/paimon/read/lookup.js';
import { KEY_GROUPS } from '../../src/core/key.js';
import { setOptions } from './other-engines.js';
import { all, newPath, writeTo } from './support.js';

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
