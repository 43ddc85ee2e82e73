/** Adds to one table's sums until it is stopped, and prints the signs of each race that it loses. */
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { resolve } from 'node:path';
import { job } from 'millrace';
import { entries } from './killed-input.js';
import { caller } from './killed-moments.js';
import { racedTable } from './racing-tables.js';

const path = resolve('table');
const { unlink } = fs.promises;

/** Expiry aside, a file is removed only by one who wrote it in vain. */
function lossOf(file: string): string | undefined {
  if (!file.startsWith(path) || caller() === 'expiry') return undefined;
  if (/\/manifest-list-[^/]*$/.test(file)) return `${caller()} lost a commit`;
  if (!/\/data-[^/]*$/.test(file)) return undefined;
  return caller() === 'writer' ? 'writer was overtaken in a bucket' : 'compaction was dropped';
}

fs.promises.unlink = (file) => {
  const loss = lossOf(String(file));
  if (loss !== undefined) fs.writeSync(1, `${loss}\n`);
  return unlink(file);
};
syncBuiltinESMExports();

export default job(import.meta.url, (flow) => {
  flow
    .from(
      'entries',
      entries(() => Infinity),
    )
    .map(({ id, key, value }) => ({ half: key % 2, key, n: 1, total: value, last: id }))
    .to('sums', racedTable(path, JSON.parse(process.env.TABLE_OPTIONS!)).sink());
});
