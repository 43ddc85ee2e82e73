/** Whole runs of one job, between which its input changes. */
import { appendFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { paimon } from 'millrace/paimon';
import { expect, test } from 'vitest';
import { rowsOf } from '../connectors/paimon/support.js';
import { Child, folderWith, MAIN, ROOT, run } from '../harness/child.js';

const INDEX = JSON.stringify(pathToFileURL(join(ROOT, 'dist/index.js')));
const PAIMON = JSON.stringify(import.meta.resolve('millrace/paimon'));

const PRINTING = `import { csv, job, stdout } from ${INDEX};
export default job(import.meta.url, (flow, { input }) => {
  flow.from('in', csv(input, { n: 'int' })).map(({ n }) => n).to('out', stdout());
});`;

const KEEPING = `import { csv, job, sum } from ${INDEX};
import { paimon } from ${PAIMON};
const keptIn = paimon('lake', { columns: { k: 'string', total: 'int' }, key: ['k'] });
export default job(import.meta.url, (flow, { input }) => {
  flow.from('in', csv(input, { k: 'string', n: 'int' })).keyBy('k').aggregate('t', { total: sum('n') }, { keptIn });
});`;

test('a kept table counts the appended rows of a file that has another name, and stops at a replaced one', async () => {
  const folder = folderWith({ 'job.mjs': KEEPING, 'in.csv': 'k,n\na,1\n' });
  const runOn = (input: string) => run(folder, 'job.mjs', '--param', `input=${input}`).ended;
  await runOn('in.csv');
  appendFileSync(join(folder, 'in.csv'), 'a,10\n');
  symlinkSync('in.csv', join(folder, 'link.csv'));
  await runOn('link.csv');
  writeFileSync(join(folder, 'in.csv'), 'k,n\na,2\na,20\n');
  expect(await runOn('in.csv')).toMatchObject({ code: 1, stderr: expect.stringContaining('in.csv was replaced') });
  expect(await rowsOf(paimon(join(folder, 'lake')))).toMatchObject([{ k: 'a', total: 11n }]);
});

test('standard input goes on from the file that is redirected to it, and refuses other bytes', async () => {
  const folder = folderWith({ 'job.mjs': PRINTING, 'in.csv': 'n\n1\n' });
  const shell = (script: string) => new Child(folder, ['sh', '-c', script, process.execPath, MAIN]).ended;
  const job = '"$0" "$1" run job.mjs --workers 1 --dir state --param input';
  expect(await shell(`${job}=in.csv && echo 2 >> in.csv && ${job}=- < in.csv`)).toMatchObject({ stdout: '1\n2\n' });
  const other = await shell(`printf 'n\\n3\\n4\\n' | ${job}=-`);
  expect(other).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('same bytes') });
});
