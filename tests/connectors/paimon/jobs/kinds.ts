/** Looks each record up in a table with dynamic buckets and in an append-only one, and keeps the last in a third. */
import { join } from 'node:path';
import { job, jsonl } from 'millrace';
import { paimon } from 'millrace/paimon';

const DYNAMIC = { bucket: -1, 'dynamic-bucket.target-row-num': 20 };

export function tablesIn(root: string) {
  const prices = { map: ['string', 'bigint'] } as const;
  return {
    items: paimon(join(root, 'items'), { columns: { id: 'int', prices }, key: ['id'], options: DYNAMIC }),
    notes: paimon(join(root, 'notes'), { columns: { id: 'int', note: 'string' }, key: [] }),
    found: paimon(join(root, 'found'), {
      columns: { id: 'int', prices, notes: { array: 'string' } },
      key: ['id'],
      options: DYNAMIC,
    }),
  };
}

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const { items, notes, found } = tablesIn(root);
  flow
    .from('asks', jsonl<{ id: number }>(join(root, 'asks-*.jsonl')))
    .keyBy('id')
    .lookup('item', items, ({ id }, [item]) => ({ id, prices: item?.prices ?? new Map<string, bigint>() }))
    .keyBy('id')
    .lookup('notes', notes, (item, rows) => ({ ...item, notes: Array.from(rows, ({ note }) => note).sort() }))
    .keyBy('id')
    .latest('found', { keptIn: found });
});
