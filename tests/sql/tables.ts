/** Small random tables, as cases have them. Times are distinct within a table, and no row is late. */
import { Random } from '../../src/testing/random.js';
import type { CaseTable } from '../conformance/sql/run-case.js';

const WATERMARK = "WATERMARK FOR ts AS ts - INTERVAL '5' SECOND";

export interface TestTable extends CaseTable {
  readonly name: string;
  readonly columns: string;
  /** The rows that are left at the end. */
  readonly last: CaseTable['rows'];
}

export function tablesOf(seed: number, size = 24): TestTable[] {
  const random = new Random(seed);
  const below = (count: number) => random.below(count);
  const orNull = <T>(value: T) => (below(6) === 0 ? null : value);
  const name = () => orNull(['ann', 'bob', 'cyd', ''][below(4)]);
  const timed = (make: (id: number) => unknown[]) => {
    let time = Date.UTC(2024, 1, 29, 23, 59, 50);
    const rows = Array.from({ length: size }, (_, id) => {
      time += 500 * (1 + below(4));
      return [...make(id), new Date(time).toISOString().slice(0, -1).replace('T', ' ')];
    });
    for (let i = 1; i < size; i += 3) if (below(2) === 0) rows.splice(i - 1, 2, rows[i]!, rows[i - 1]!);
    return rows;
  };
  const table = (own: string, columns: string, extra: string, rows: unknown[][]): TestTable => ({
    ...{ name: own, columns, rows, last: rows },
    ddl: `CREATE TABLE ${own} (${columns}, ${extra})`,
  });
  const stock = Array.from({ length: size }, () => [below(8), name(), orNull(below(6))]);
  const deletes = [...stock.keys()].filter(() => below(5) === 0);
  const last = stock.filter(([sku], i) => !deletes.includes(i) && stock.findLastIndex((row) => row[0] === sku) === i);
  return [
    table(
      'a',
      'id INT, k STRING, n INT, price DECIMAL(8, 2), x DOUBLE, ts TIMESTAMP(3)',
      WATERMARK,
      timed((id) => [id, name(), orNull(below(6)), orNull((below(2000) / 100 - 5).toFixed(2)), orNull(below(80) / 8)]),
    ),
    table(
      'b',
      'id INT, k STRING, n INT, ts TIMESTAMP(3)',
      WATERMARK,
      timed((id) => [id, name(), orNull(below(6))]),
    ),
    { ...table('s', 'sku INT, k STRING, n INT', 'PRIMARY KEY (sku) NOT ENFORCED', stock), deletes, last },
  ];
}
