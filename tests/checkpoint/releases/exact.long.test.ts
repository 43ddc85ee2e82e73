/** A savepoint with exact sums, cumulative windows, sorted groups and joins of tables. It is never rewritten. */
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { Child, lines, MAIN, ROOT } from '../../harness/child.js';
import { expectSameRows, settled } from '../../harness/scene.js';
import { all, Host, recordsOf } from '../../ports/support.js';
import exactJob, { AFTER, FIRST, SECOND } from './exact-job.js';

const from = fileURLToPath(new URL('stored/version-3-exact', import.meta.url));

type Row = Record<string, unknown>;

const newHost = () => new Host(exactJob);

async function lastRun(host: ReturnType<typeof newHost>, options: object, sales: typeof AFTER): Promise<Row[]> {
  const app = await host.start(options);
  await app.ports.sales.push(sales);
  await app.stop({ drain: true });
  return recordsOf(await all(app.ports.rows)) as Row[];
}

test('a job that resumes from it gives the rows of one that has stored the same records itself', async () => {
  const host = newHost();
  const first = await host.start({}, { added: false });
  await first.ports.sales.push(FIRST);
  await settled(first, FIRST.length);
  await first.stop();
  const expected = await lastRun(host, {}, [...SECOND, ...AFTER]);

  const rows = await lastRun(newHost(), { from, workers: 3 }, AFTER);
  expectSameRows(rows, expected);
  const of = (step: string, shop: string): Row[] => rows.filter((row) => row.step === step && row.shop === shop);
  expect(of('cumulative', 'ada').map(({ revenue }) => revenue)).toEqual(['0.30', '5.70', '5.70']);
  expect(of('minute', 'ada')).toMatchObject([{ median: 3, opening: 1, added: 2, _partial: ['added'] }]);
  expect(of('sessions', 'ada')).toMatchObject([{ revenue: '5.70', versions: 2n ** 62n + 19n }]);
  expect(of('groups', 'ada')).toMatchObject([{ revenue: '0.60', cheapest: '0.20', variance: 2 }]);
  expect(of('groups', 'big')).toMatchObject([{ median: 33.5, best: [{ n: 68 }, { n: 67 }] }]);
});

test.each([
  [
    ['cumulative', 'ada'],
    [/total so far .*00:00Z to .*00:30Z +{ revenue: "0.30"/, /pane .*00:10Z to .*00:20Z +{ revenue: "0.40"/],
  ],
  [['totals', 'ada'], [/row +{ revenue: "0.70", versions: 3458764513820540943n, added: 1, _partial: \["added"\] }/]],
  [['groups', 'big'], [/row .*cheapest: "0.00", median: 34.5, .*best: \[{ id: 169, .*{ id: 168, /]],
  [['joined', '1'], [/row +{ id: 1, revenue: "0.70" }/]],
  [
    ['joined #pairs', 'bob'],
    [/left rows .*{ id: 4, shop: "bob"/, /right rows .*{ shop: "bob", revenue: "0.80"/],
  ],
  [['outer', 'bob'], [/unpaired right .*{ id: 4, /]],
])('millrace state shows %j', async (args, shown) => {
  const { stdout } = await new Child(ROOT, [process.execPath, MAIN, 'state', from, ...args]).ended;
  expect(lines(stdout).slice(1)).toEqual(shown.map((line) => expect.stringMatching(line)));
});
