import { appendFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, rows } from '../../harness/child.js';
import { sql } from './command.js';

const SCRIPT = `
SELECT 1 AS one;
CREATE TABLE orders (id INT) WITH (
  'connector' = 'filesystem', 'path' = 'orders.jsonl', 'format' = 'json', 'source.monitor-interval' = '1s');
CREATE TABLE copied (id INT) WITH ('connector' = 'filesystem', 'path' = 'copied', 'format' = 'json');
INSERT INTO copied SELECT id FROM orders;
`;

test('`sql --standby` runs the statements before its INSERT, and then waits to take that job over', async () => {
  const folder = folderWith({ 'copy.sql': SCRIPT, 'orders.jsonl': '{"id":1}\n' });
  const out = join(folder, 'copied');
  const copied = () =>
    (existsSync(out) ? readdirSync(out) : [])
      .filter((name) => !/^[._]/.test(name))
      .flatMap((name) => rows<{ id: number }>(readFileSync(join(out, name), 'utf8')).map(({ id }) => id));
  const launch = () => sql(folder, ['copy.sql', '--dir', 'state', '--standby', '--checkpoint', '50ms']);

  const old = launch();
  await old.until(() => copied().length > 0, { pollMs: 50 });
  const next = launch();
  await next.printed('stderr', 'Standing by');
  expect(await old.kill('SIGTERM')).toMatchObject({ code: 0 });
  await next.printed('stderr', 'Took over');
  appendFileSync(join(folder, 'orders.jsonl'), '{"id":2}\n');
  await next.until(() => copied().includes(2), { pollMs: 50 });
  expect(await next.kill('SIGTERM')).toMatchObject({ code: 0, stdout: '{"one":1}\n' });
  expect(copied().sort()).toEqual([1, 2]);
});
