/** The rows of the file benchmarks: each column's declared type, and the SQL that makes it from a row's number `i`. */

type Column = readonly [type: 'int' | 'float' | 'string' | 'boolean' | 'time', sql: string];

export interface Shape {
  readonly rows: number;
  readonly columns: Readonly<Record<string, Column>>;
}

const draw = (salt: number, count: number): string => `(hash(i * 64 + ${salt}) % ${count})::bigint`;

const AT: Column = ['time', 'epoch_ms(1700000000000 + i * 10)'];

const ORDER: Shape['columns'] = {
  id: ['int', 'i'],
  at: AT,
  shop: ['string', `'shop-' || ${draw(1, 50)}`],
  buyer: ['string', `'u' || ${draw(2, 1_000_000)}`],
  cents: ['int', draw(3, 100_000)],
};

const EXTRAS = Array.from({ length: 7 }, (_, n): [string, Column][] => [
  [`count${n}`, ['int', draw(10 + n, 1000)]],
  [`price${n}`, ['float', `${draw(20 + n, 100_000)} / 100`]],
  [`kind${n}`, ['string', `'kind ' || ${draw(30 + n, 20)}`]],
  [`note${n}`, ['string', `left(md5((i * 8 + ${n})::varchar), 16)`]],
  [`flag${n}`, ['boolean', `${draw(40 + n, 2)} = 1`]],
]);

export const SHAPES = {
  orders: { rows: 5_000_000, columns: ORDER },
  narrow: { rows: 5_000_000, columns: { at: AT, cents: ORDER.cents! } },
  wide: { rows: 500_000, columns: { ...ORDER, ...Object.fromEntries(EXTRAS.flat()) } },
} satisfies Record<string, Shape>;

export const THREADS = 2;

export type Format = 'csv' | 'jsonl' | 'parquet';

export interface FileJob {
  readonly name: string;
  readonly shape: keyof typeof SHAPES;
  readonly from: Format;
  /** Totals are a count and a sum for each shop and minute, as JSON Lines. */
  readonly to: Format | 'totals';
}

const CONVERSIONS = [
  ['csv', 'parquet'],
  ['jsonl', 'jsonl'],
  ['parquet', 'csv'],
] as const;

export const FILE_JOBS: readonly FileJob[] = [
  ...(['csv', 'jsonl', 'parquet'] as const).map(
    (from): FileJob => ({ name: `${from}-totals`, shape: 'orders', from, to: 'totals' }),
  ),
  ...(['orders', 'narrow', 'wide'] as const).flatMap((shape) =>
    CONVERSIONS.map(([from, to]) => ({
      name: `${shape === 'orders' ? '' : `${shape}-`}${from}-${to}`,
      shape,
      from,
      to,
    })),
  ),
];
