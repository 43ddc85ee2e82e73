/** Orders as a CSV file. A wide one repeats the columns after `id`. */
import { appendFileSync, writeFileSync } from 'node:fs';
import type { CsvColumns } from 'millrace';

const KINDS = [
  { name: 'cents', type: 'int', sql: 'integer', cell: centsOf },
  { name: 'shop', type: 'string', sql: 'text', cell: (id: number) => `shop ${id % 997}` },
  { name: 'weight', type: 'float', sql: 'double precision', cell: (id: number) => (id % 8191) / 8 },
  { name: 'placed', type: 'time', sql: 'timestamptz', cell: (id: number) => new Date(1.7e12 + id * 37).toISOString() },
] as const;

export function centsOf(id: number): number {
  return (id * 7919) % 100_003;
}

function fieldsOf(width: number) {
  return Array.from({ length: width - 1 }, (_, i) => {
    const kind = KINDS[i % KINDS.length]!;
    return { ...kind, name: i < KINDS.length ? kind.name : `${kind.name}${i}` };
  });
}

export function columnsOf(width: number): CsvColumns {
  return { id: 'int', ...Object.fromEntries(fieldsOf(width).map(({ name, type }) => [name, type])) };
}

export function createTable(width: number, isKeyed: boolean): string {
  const columns = fieldsOf(width).map(({ name, sql }) => `${name} ${sql}`);
  return `DROP TABLE IF EXISTS orders; CREATE TABLE orders (id bigint ${isKeyed ? 'PRIMARY KEY' : ''}, ${columns})`;
}

export function writeOrders(path: string, rows: number, width: number): void {
  writeFileSync(path, `${Object.keys(columnsOf(width))}\n`);
  const fields = fieldsOf(width);
  for (let first = 0; first < rows; first += 10_000) {
    const ids = Array.from({ length: Math.min(10_000, rows - first) }, (_, i) => first + i);
    appendFileSync(path, ids.map((id) => `${id},${fields.map(({ cell }) => cell(id))}\n`).join(''));
  }
}
