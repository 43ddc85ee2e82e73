import { paimon } from 'millrace/paimon';

export type Options = Record<string, string | number | boolean>;

/** `last` is the highest id that a row has taken in. */
export function racedTable(path: string, options: Options) {
  return paimon(path, {
    columns: { half: 'int', key: 'int', n: 'int?', total: 'int?', last: 'int?' },
    key: ['half', 'key'],
    partitionBy: ['half'],
    options: {
      bucket: 2,
      'merge-engine': 'aggregation',
      'fields.default-aggregate-function': 'sum',
      'fields.last.aggregate-function': 'max',
      'num-sorted-run.compaction-trigger': 3,
      'continuous.discovery-interval': '10 ms',
      ...options,
    },
  });
}
