/** Which updates a top-N gives for each input, restored after every one. SQL is the only way to this operator. */
import { relation, sql } from '../../../src/sql/index.js';
import { END, record, testOperator } from '../../harness/operator.js';

const COLUMNS = { key: 'STRING', value: 'INT' };
const text = (row) => (row === undefined ? 'none' : Object.values(row).join(':'));
const linesOf = (query) => query.changes('top').map(({ before, after }) => `${text(before)} to ${text(after)}`);

testOperator([
  {
    name: 'without its number, a new leader changes one row',
    build: (items) => linesOf(sql`SELECT value FROM ${relation(items, COLUMNS)} ORDER BY value DESC LIMIT 2`),
    script: [
      [record('a', 1, 5), 'none to 5'],
      [record('a', 2, 5), 'none to 5'],
      [record('a', 3, 5)],
      [record('a', 4, 9), '5 to 9'],
      [record('a', 5, 1)],
      [END],
    ],
  },
  {
    name: 'a row that changes moves only the rows that it passes, and one that drops out lets another in',
    build: (items) =>
      linesOf(sql`SELECT ROW_NUMBER() OVER (ORDER BY value DESC) AS place, key
        FROM ${relation(items, COLUMNS, { key: ['key'] })} QUALIFY place <= 3`),
    script: [
      [record('a', 1, 9), 'none to 1:a'],
      [record('b', 2, 7), 'none to 2:b'],
      [record('c', 3, 5), 'none to 3:c'],
      [record('d', 4, 3)],
      [record('c', 5, 8), '2:b to 2:c', '3:c to 3:b'],
      [record('c', 6, 1), '2:c to 2:b', '3:b to 3:d'],
      [END],
    ],
  },
]);
