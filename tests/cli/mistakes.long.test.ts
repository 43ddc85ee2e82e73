/** What newcomers get wrong at the command line, and what each is told. */
import { expect, test } from 'vitest';
import { Child, folderWith, MAIN } from '../harness/child.js';

const IMPORTS = "import { csv, job, stdout } from 'millrace';";
const reading = (source: string) =>
  `${IMPORTS} export default job(import.meta.url, (flow) => { flow.from('in', ${source}).to('out', stdout()); });`;
const ORDERS = reading("csv('orders.csv', { cents: 'int' })");

test.each<[string, string, string, RegExp, number]>([
  [
    'a wrong path',
    reading("csv('order.csv', { cents: 'int' })"),
    'run job.ts',
    /No file matches.*spelling.*step: in/s,
    1,
  ],
  [
    'a wrong column',
    reading("csv('orders.csv', { cent: 'int' })"),
    'run job.ts',
    /header has: 'cents'.*orders\.csv:1/s,
    1,
  ],
  [
    'a wrong parameter',
    ORDERS.replace('(flow)', '(flow, params)').replace('.to(', '.filter((order) => order.cents > params.min).to('),
    'run job.ts --workers 1 --param mn=1',
    /Nothing came out\. The job takes params, and was given 'mn'.*add --param NAME=VALUE/,
    0,
  ],
  [
    'a map without return',
    ORDERS.replace('.to(', '.map(() => {}).to('),
    'run job.ts --workers 1',
    /Cannot write undefined as JSON.*lack a return/s,
    1,
  ],
  [
    'a map without return before a sink of its own',
    ORDERS.replace(
      /\.to\(.*\)\)/,
      ".map(() => {}).to('own', { guarantee: 'idempotent', open: () => ({ write() {} }) })",
    ),
    'run job.ts --workers 1',
    /warning: own: Its first records are undefined.*Add `return`/s,
    0,
  ],
  [
    'a connector from the wrong module',
    `import { parquet } from 'millrace'; ${reading("parquet('orders.parquet')")}`,
    'run job.ts',
    /'millrace' exports no parquet.*module of their own.*job\.ts:1:/s,
    1,
  ],
  [
    'a module that does not exist',
    "import 'millrace/mysql';",
    'run job.ts',
    /no module 'millrace\/mysql'.*millrace\/postgres/,
    1,
  ],
  [
    'CommonJS without an export',
    "const { job } = require('millrace'); job(__filename, () => {});",
    'run job.ts',
    /exports no job.*module\.exports = job\(__filename/,
    1,
  ],
])('the command line explains %s', async (_, module, command, message, exitCode) => {
  const folder = folderWith({ 'job.ts': module, 'orders.csv': 'cents\n1\n' });
  const { code, stderr } = await new Child(folder, [process.execPath, MAIN, ...command.split(' ')]).ended;
  expect(stderr).toMatch(message);
  expect(code).toBe(exitCode);
});
