import { existsSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { start } from 'millrace';
import { expect, test, vi } from 'vitest';
import { folderWith, ROOT } from '../../harness/child.js';
import { temporaryFolder } from '../drive.js';
import { query } from '../duckdb.js';
import { pathsIn, upTo } from '../files/sinking.js';
import { CAMPAIGN_TIMEOUT, campaign } from './campaign.js';
import ports from './jobs/files-ports.js';

const FORMATS = { plain: 'jsonl', jsonl: 'jsonl', csv: 'csv', parquet: 'parquet', hourly: 'parquet' };
const isHidden = (path: string): boolean => basename(path).startsWith('.');

test('kills and rescales leave each record once in every format', CAMPAIGN_TIMEOUT, async () => {
  const [cwd, taken] = [folderWith(), temporaryFolder()];
  // As a consumer does. A file that was published a second time would then be there twice.
  let round = 0;
  const take = async (): Promise<void> => {
    round++;
    for (const folder of Object.keys(FORMATS).filter((name) => existsSync(join(cwd, name)))) {
      for (const path of pathsIn(join(cwd, folder)).filter((each) => !isHidden(each))) {
        const target = join(taken, folder, `${round}`, path);
        mkdirSync(dirname(target), { recursive: true });
        renameSync(join(cwd, folder, path), target);
      }
    }
  };
  const events = await campaign({ cwd, job: join(ROOT, 'tests/connectors/services/jobs/files.ts'), afterKill: take });
  await take();

  for (const [folder, extension] of Object.entries(FORMATS)) {
    const rows = await query(
      `select id::int as id, key::int as key, value::int as value, text from '${taken}/${folder}/**/*.${extension}' order by 1`,
    );
    expect(rows, folder).toEqual(events);
    expect(pathsIn(join(cwd, folder)), folder).toEqual([]);
  }
  expect(await query(`from '${taken}/parquet/**/*.parquet' where shard <> key % 2`)).toEqual([]);
});

test('files appear by age, are complete at a savepoint and a stop, and reject a record that does not fit', async () => {
  const dir = temporaryFolder();
  await query(`copy (select range as n from range(3000)) to '${dir}/in.parquet'`);
  const published = (folder: string): string[] => readdirSync(join(dir, folder)).filter((name) => !isHidden(name));
  const read = async (glob: string): Promise<unknown[]> =>
    (await query(`select n::int as n from '${dir}/${glob}' order by 1`)).map(({ n }) => n);

  await using app = await start(ports, { params: { dir }, workers: 2, checkpoint: { every: '20ms' } });
  for (const n of [3000, 0.5, 3001]) await app.ports.pushed.push({ n });
  await vi.waitFor(async () => expect(await read('soon/*.csv')).toEqual(upTo(3002)), {
    timeout: 60_000,
    interval: 100,
  });
  expect(published('late')).toEqual([]);

  await app.savepoint(join(dir, 'savepoint'));
  expect(published('late')).toHaveLength(1);
  expect(await read('late/*.parquet')).toEqual(upTo(3002));

  await app.ports.pushed.push({ n: 3002 });
  await app.stop();
  expect(readdirSync(join(dir, 'late'))).toHaveLength(2);
  expect([await read('late/*.parquet'), await read('soon/*.csv')]).toEqual([upTo(3003), upTo(3003)]);
  const rejects = await query(`select step, record.n as n from '${dir}/rejects/*.jsonl' order by 1`);
  expect(rejects).toEqual(['late', 'soon'].map((step) => ({ step, n: 0.5 })));
});
