import { paimon } from 'millrace/paimon';

/** The table adds up what it is given, so a commit that is repeated or lost shows. */
export function totals(out: string) {
  return paimon(`${out}/totals`, {
    columns: { shop: 'int', cents: 'int', orders: 'int' },
    key: ['shop'],
    options: {
      'merge-engine': 'aggregation',
      'fields.cents.aggregate-function': 'sum',
      'fields.orders.aggregate-function': 'sum',
    },
  });
}
