import { paimon } from 'millrace/paimon';

/** So that a run of a few commits compacts and expires. */
const RESTLESS = {
  'num-sorted-run.compaction-trigger': 2,
  'snapshot.num-retained.min': 2,
  'snapshot.num-retained.max': 2,
  'continuous.discovery-interval': '10 ms',
};

export function tablesIn(root: string) {
  return {
    sums: paimon(`${root}/sums`, {
      columns: { key: 'int', n: 'int', total: 'int' },
      key: ['key'],
      options: {
        ...RESTLESS,
        bucket: 3,
        'num-levels': 4,
        'merge-engine': 'aggregation',
        'fields.default-aggregate-function': 'sum',
        'changelog-producer': 'lookup',
      },
    }),
    // Its buffer is small enough to be written between checkpoints too.
    latest: paimon(`${root}/latest`, {
      columns: { half: 'int', key: 'int', id: 'int' },
      key: ['half', 'key'],
      partitionBy: ['half'],
      options: { ...RESTLESS, bucket: 2, 'write-buffer-size': '32 kb' },
    }),
    // New keys keep coming, so that most commits change the index.
    dynamic: paimon(`${root}/dynamic`, {
      columns: { key: 'int', n: 'int' },
      key: ['key'],
      options: {
        ...RESTLESS,
        bucket: -1,
        'dynamic-bucket.target-row-num': 150,
        'merge-engine': 'aggregation',
        'fields.n.aggregate-function': 'sum',
      },
    }),
    log: paimon(`${root}/log`, {
      columns: { id: 'int' },
      key: [],
      options: { ...RESTLESS, 'compaction.min.file-num': 3 },
    }),
    kept: paimon(`${root}/kept`, {
      columns: { key: 'int', n: 'int', total: 'int' },
      key: ['key'],
      options: { ...RESTLESS, bucket: 2 },
    }),
  };
}
