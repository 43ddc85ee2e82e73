import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, lines, rows, run } from '../harness/child.js';
import { ECHO, PARAMS } from './jobs.js';

/** Types come before each throw, so compiling moves its column. */
const THROWS = `import { fold, job, type Source, tumbling } from 'millrace';
import { parse } from './helper.ts';

interface Order {
  shop: string;
  at: number;
}
const read = () => [{ records: [{ shop: 'a', at: 1e12 }], position: 1, locate: () => 'till:7' }];
const source: Source<Order, number> = { splits: () => ['till'], read };

export default job(import.meta.url, (flow, { where }: { where: string }) => {
  if ((where as string) === 'build') throw new Error('in build');
  flow
    .from('in', source, { time: 'at' })
    .map((order: Order): Order => { if (where === 'map') throw new Error('in map'); return order; })
    .filter((order: Order): boolean => where !== 'helper' || parse(order.shop))
    .keyBy('shop')
    .process('each', { onRecord(order: Order, _, emit): undefined { if (where === 'process') throw new Error('in process'); emit(order); } })
    .keyBy('shop')
    .window(tumbling('1m'))
    .aggregate('total', { n: fold({ init: () => 0, merge: (a) => a, result: (a) => a,
\t\tadd(a: number): number { if (where === 'fold') throw new Error('in fold'); return a; } }) })
    .to('out', { guarantee: 'idempotent', open: () => ({
      async write(): Promise<void> { await null; throw new Error('in sink'); } }) });
});
`;
const HELPER = 'export const parse = (text: string): boolean => JSON.parse(text);';

/** Checks that the report ends with the line of `source` that holds `culprit`, and a caret under that. */
function expectExcerpt(stderr: string, file: string, source: string, culprit: string): void {
  const index = source.split('\n').findIndex((line) => line.includes(culprit));
  const text = source.split('\n')[index]!;
  const [where, shown = '', caret = ''] = lines(stderr).slice(-3);
  expect(where).toBe(`${file}:${index + 1}:${text.indexOf(culprit) + 1}`);
  expect(shown).toBe(`  ${index + 1} | ${text}`);
  expect(caret.indexOf('^')).toBe(shown.indexOf(culprit));
  expect(caret.split('\t').length).toBe(shown.split('\t').length);
  expect(stderr).not.toMatch(/^\s+at /m);
}

test.each([
  ['build', []],
  ['map', ['step: map', "record: { shop: 'a'", 'position: till:7']],
  ['process', ['step: each', "key: { shop: 'a' }", "record: { shop: 'a'"]],
  ['fold', ['step: total', "key: { shop: 'a' }"]],
  ['sink', ['step: out']],
])("a throw in %s shows its place and the user's line", async (where, place) => {
  const folder = folderWith({ 'job.ts': THROWS, 'helper.ts': HELPER });
  const { code, stderr } = await run(folder, 'job.ts', '--param', `where=${where}`, '--restarts', '0').ended;
  expect(lines(stderr)[0]).toBe(`error: Error: in ${where}`);
  for (const part of place) expect(stderr).toContain(part);
  expectExcerpt(stderr, 'job.ts', THROWS, `new Error('in ${where}')`);
  expect(code).toBe(1);
});

test("a throw on a helper's first line is found again when its source map is cached, and --json has it", async () => {
  const folder = folderWith({ 'job.ts': THROWS, 'helper.ts': HELPER });
  const text = await run(folder, 'job.ts', '--param', 'where=helper').ended;
  expectExcerpt(text.stderr, 'helper.ts', HELPER, 'parse(text)');

  const json = await run(folder, 'job.ts', '--param', 'where=helper', '--json').ended;
  const source = { file: join(folder, 'helper.ts'), line: 1, column: HELPER.indexOf('parse(text)') + 1, text: HELPER };
  expect(rows(json.stderr)).toMatchObject([{ state: 'failed', error: { position: 'till:7', source } }]);
  expect(json.code).toBe(1);
});

test.each([
  ['a syntax error', 'helper.ts', '\nexport const parse: number = (1 + ;', ';'],
  ['a missing import', 'helper.ts', "\nimport './missing.ts';", 'import'],
  ['a throw on import', 'helper.ts', "\nconst n: number = 1; throw new Error('no');", 'new Error'],
])('%s in an imported file shows that line', async (_, file, source, culprit) => {
  const { code, stderr } = await run(folderWith({ 'job.ts': THROWS, [file]: source }), 'job.ts').ended;
  expect(stderr).toContain('job.ts could not be loaded.');
  expectExcerpt(stderr, file, source, culprit);
  expect(code).toBe(1);
});

test("a throw in a package shows the user's line that called it", async () => {
  const job = `import { refuse } from 'strict';${PARAMS.replace(".to('out'", "\n.map(() => refuse()).to('out'")}`;
  const folder = folderWith({
    'job.ts': job,
    'node_modules/strict/index.js': "exports.refuse = () => { throw new Error('refused'); };",
  });
  expectExcerpt((await run(folder, 'job.ts').ended).stderr, 'job.ts', job, 'refuse()');
});

test('a malformed row fails the job with its position and no stack', async () => {
  const child = run(folderWith({ 'job.ts': ECHO }), 'job.ts');
  child.process.stdin.end('{"a":1}\n{oops\n');
  const { code, stderr } = await child.ended;
  expect(stderr).toContain('position: stdin:2');
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(code).toBe(1);
});

test('control characters in a message and in a source line stay text', async () => {
  const folder = folderWith({ 'job.ts': "\n/* \x1b[2J */ throw new Error('a\\x1b]0;title\\x07\\x9b\\rb');" });
  const { stderr } = await run(folder, 'job.ts').ended;
  expect(stderr).toContain('a\\u001b]0;title\\u0007\\u009b\\u000db');
  expect(stderr.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  const [shown = '', caret = ''] = lines(stderr).slice(-2);
  expect(caret.indexOf('^')).toBe(shown.indexOf('new Error'));
});

test('a job that reads a pipe does not restart, which would lose what it had read', async () => {
  const job = `import { job, jsonl, stdout } from 'millrace';
    export default job(import.meta.url, (flow) => flow.from('in', jsonl('-')).map((row) => row.a.b).to('out', stdout()));`;
  const child = run(folderWith({ 'job.ts': job }), 'job.ts', '--json');
  child.process.stdin.end('{}\n');
  expect(JSON.parse((await child.ended).stderr)).toMatchObject({ state: 'failed', restarts: 0 });
});
