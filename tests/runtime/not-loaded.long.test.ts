/** Each job runs in a copy of the package that lacks the libraries which it should not need, on any thread. */
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { Child, folderWith, ROOT } from '../harness/child.js';

const { dependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const PARQUET = ['hyparquet', 'hyparquet-compressors', 'hyparquet-writer', '@bokuweb/zstd-wasm'];
const PAIMON = ['avsc', 'fzstd'];
const S3 = ['aws4fetch', '@rgrove/parse-xml'];

const jobOf = (imports: string, sink: string) => `
  import { csv, files, job, stdout, sum } from 'millrace';
  ${imports}
  const columns = { shop: 'string', cents: 'int' } as const;
  export default job(import.meta.url, (flow) => {
    const orders = flow.from('orders', csv('orders.csv', columns));
    orders.to('out', ${sink});
    orders.keyBy('shop').aggregate('sums', { cents: sum('cents') }).changes().to('screen', stdout());
  });`;
const FILES = {
  'orders.csv': 'shop,cents\nnorth,3\nnorth,4\n',
  'plain.ts': jobOf("import 'millrace/sql'; import 'millrace/dashboard'; import 'millrace/flink';", "files('out')"),
  'parquet.ts': jobOf('', "files('out', { format: 'parquet', columns })"),
  'paimon.ts': jobOf("import { paimon } from 'millrace/paimon';", "paimon('lake', { columns, key: ['shop'] }).sink()"),
};

/** The copy also lacks the files that hold AWS's credential providers. */
function runWithout(missing: string[], args: string[]) {
  const folder = folderWith(FILES);
  const own = join(folder, 'node_modules/millrace');
  cpSync(join(ROOT, 'dist'), join(own, 'dist'), { recursive: true, filter: (path) => !path.endsWith('.d.ts') });
  cpSync(join(ROOT, 'package.json'), join(own, 'package.json'));
  const built = globSync('dist/**/*.js', { cwd: own }).map((path) => join(own, path));
  const copied = built.filter((path) => /^\/\/.* node_modules\/@(aws|smithy)/m.test(readFileSync(path, 'utf8')));
  expect(copied).not.toEqual([]);
  for (const path of copied) rmSync(path);
  expect(Object.keys(dependencies)).toEqual(expect.arrayContaining(missing));
  for (const name of Object.keys(dependencies).filter((name) => !missing.includes(name))) {
    const link = join(folder, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules', name), link, 'junction');
  }
  const command = [process.execPath, join(own, 'dist/cli/main.js'), ...args, '--workers', '2', '--dir', 'state'];
  return new Child(folder, command, { NODE_PATH: undefined }).ended;
}

test.each([
  ['a job of CSV and JSON', [...PARQUET, ...PAIMON, ...S3], ['run', 'plain.ts']],
  ['a query of CSV', [...PARQUET, ...PAIMON, ...S3], ['sql', "SELECT SUM(cents) AS cents FROM 'orders.csv'"]],
  ['a job that writes Parquet', [...PAIMON, ...S3], ['run', 'parquet.ts']],
  ['a job that writes Paimon in a folder', S3, ['run', 'paimon.ts']],
])('%s runs without %j', async (_, missing, args) => {
  const { code, stdout, stderr } = await runWithout(missing, args);
  expect(code, stderr).toBe(0);
  expect(stdout).toContain('"cents":7');
});

test('a job that does need a missing library fails', async () => {
  expect(await runWithout(PAIMON, ['run', 'paimon.ts'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/avsc|fzstd/),
  });
});
