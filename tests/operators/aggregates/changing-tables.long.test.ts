/** Groups and joins whose tables change between runs, and tables that are kept in Paimon. */
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Child, lines, MAIN } from '../../harness/child.js';
import { expectSameRows, Scene } from '../../harness/scene.js';
import { Changing, type Row } from '../table/changing.js';
import { checked } from './checked.js';
import derived, { type Params, type Write } from './jobs/derived.js';
import keptSums from './jobs/kept-sums.js';

const BEFORE: Write[] = [
  { user: 'ada', city: 'oslo', cents: 7 },
  { user: 'bob', city: 'oslo', cents: 2 },
  { user: 'cy', city: 'rome', cents: 20 },
];
/** Ada moves, which takes her out of the rows that were stored. */
const AFTER: Write[] = [
  { user: 'ada', city: 'bern', cents: 5 },
  { user: 'dee', city: 'bern', cents: 1 },
];
const JOINED = [
  { user: 'ada', cents: 12, city: 'bern' },
  { user: 'bob', cents: 2, city: 'oslo' },
  { user: 'cy', cents: 20, city: 'rome' },
  { user: 'dee', cents: 1, city: 'bern' },
];

/** Changes the job from one edit to another. Returns what `check` said of the steps that it does not just keep. */
async function expectAfter(former: Params, params: Params, joined: Row[]): Promise<string[]> {
  const scene = new Changing<Params>(derived, {});
  await scene.run({ workers: 1 }, former, { writes: BEFORE });
  const { code, changes } = await checked('derived.ts', scene, params);
  expect(code).toBe(0);
  const { tables } = await scene.run({ workers: 2 }, params, { writes: AFTER });
  const [ada, bob, cy] = joined as [Row, Row, Row];
  expectSameRows(tables.joined!, joined);
  expectSameRows(tables.cities!, [
    { city: ada.city, cents: 13, best: [ada] },
    { city: bob.city, cents: 2, best: [bob] },
    { city: cy.city, cents: 20, best: [cy] },
  ]);
  expectSameRows(
    tables.residents!,
    [ada, bob, cy].map((row) => ({ city: row.city, users: row === ada ? 2 : 1 })),
  );
  expectSameRows(tables.sizes!, [
    { isLarge: true, users: 2 },
    { isLarge: false, users: 2 },
  ]);
  return changes
    .map((line) => line.split(':')[0]!)
    .filter((line) => !line.endsWith(' kept'))
    .sort();
}

test("a join and groups that are added are built from their tables' rows", async () => {
  expect(await expectAfter({ edit: 'no readers' }, {}, JOINED)).toEqual([
    'cities rebuilt',
    'joined rebuilt',
    'residents rebuilt',
    'sizes rebuilt',
  ]);
});

test('when a table gains an aggregate, its join and groups have the new rows', async () => {
  const _partial = ['largest'];
  const gained = [{ largest: 5, _partial }, { largest: null, _partial }, { largest: null, _partial }, { largest: 1 }];
  const joined = JOINED.map((row, i) => ({ ...row, ...gained[i] }));
  expect(await expectAfter({}, { edit: 'gains' }, joined)).toEqual(
    expect.arrayContaining(['joined rebuilt', 'sizes rebuilt', 'spent new']),
  );
});

test('when a table is migrated, its join and groups have the new rows', async () => {
  const joined = JOINED.map((row) => (row.city === 'bern' ? row : { ...row, city: row.city.toUpperCase() }));
  expect(await expectAfter({}, { edit: 'migrated' }, joined)).toEqual(
    expect.arrayContaining(['homes migrated', 'joined rebuilt', 'residents rebuilt']),
  );
});

test('tables, a join and groups that are renamed keep their rows, and none is built again', async () => {
  expect(await expectAfter({}, { edit: 'renamed' }, JOINED)).toEqual(
    ['cities', 'homes', 'joined', 'residents', 'sizes', 'spent'].map((id) => `new ${id} renamed`),
  );
});

test('the warning for a join that is built again allows for other aggregates in its table', async () => {
  const scene = new Changing<Params>(derived, {});
  await scene.run({ workers: 1 }, {}, { writes: BEFORE });
  const { warnings } = await scene.run({ workers: 1 }, { edit: 'gains' });
  expect(warnings).toContainEqual(expect.stringMatching(/^joined: It is built again.*'spent'.*other aggregates/));
});

test('a kept table that gains an aggregate is refused by check and by a start', async () => {
  const scene = new Changing<Params>(derived, {});
  await scene.run({ workers: 1 }, { edit: 'kept' }, { writes: BEFORE });
  const problem = 'its aggregates have changed, and it is kept outside the job';
  expect(await checked('derived.ts', scene, { edit: 'kept gains' })).toMatchObject({
    code: 1,
    changes: expect.arrayContaining([`spent refused: ${problem}`]),
  });
  expect((await scene.failure({ workers: 1 }, { edit: 'kept gains' })).message).toContain(problem);
});

test('decimal and bigint sums that are kept in Paimon go on exactly when the folder is lost', async () => {
  const csvOf = (...rows: string[]): string => `shop,price,wei\n${rows.join('\n')}\n`;
  const scene = new Scene(keptSums, {}, { 'a.csv': csvOf('a,9007199254740993.10,1500000000000000001', 'b,0.10,') });
  await scene.finish({ workers: 1 });
  rmSync(scene.dir, { recursive: true });
  writeFileSync(join(scene.root, 'b.csv'), csvOf('a,0.21,2500000000000000002', 'b,0.20,'));
  expect((await scene.finish({ workers: 2 })).recordsIn).toBe(2);
  const { stdout } = await new Child(scene.root, [process.execPath, MAIN, 'table', 'show', 'totals', '--json']).ended;
  expect(lines(stdout).sort()).toEqual([
    '{"shop":"a","revenue":"9007199254740993.31","dearest":"9007199254740993.10","wei":"4000000000000000003"}',
    '{"shop":"b","revenue":"0.30","dearest":"0.20","wei":null}',
  ]);
});
