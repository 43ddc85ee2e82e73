import { type PaimonAccess, paimon } from 'millrace/paimon';

/** Without `s3`, the service and its keys are those of the environment. */
export interface Place extends Pick<PaimonAccess, 's3'> {
  location: string;
}

export function tablesAt({ location, ...access }: Place, options: PaimonAccess['options'] = {}) {
  const shape = { columns: { key: 'int', n: 'int', total: 'int' }, key: ['key'], ...access } as const;
  const common = { bucket: 2, 'continuous.discovery-interval': '50 ms', ...options };
  const adds = { 'merge-engine': 'aggregation', 'fields.default-aggregate-function': 'sum' };
  return {
    sums: paimon(`${location}/sums`, { ...shape, options: { ...common, ...adds, 'changelog-producer': 'lookup' } }),
    kept: paimon(`${location}/kept`, { ...shape, options: common }),
  };
}
