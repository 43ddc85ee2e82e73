/**
 * CSV, TSV and JSON files as other programs write them. Each input is a folder outside the project with its files, a
 * README.md, a job.ts that reads them, and the expected.jsonl that the job must print.
 */
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { Child, folderWith, lines, MAIN, ROOT } from '../harness/child.js';

type Edit = (job: string) => string;

interface Case {
  /** Gives the job the option or column type that its input needs. */
  edit?: Edit;
  /** The README accepts an error in place of the rows. The unedited job must give this one, and `edit` is its advice. */
  refusal?: RegExp;
  /** Two sinks print, so the order of the lines is not fixed. */
  anyOrder?: true;
  /** The number of a line of expected.jsonl that repeats the line before it, and that the job must not print. */
  omittedRepeat?: number;
}

const withOptions =
  (options: string): Edit =>
  (job) =>
    job.replace(/\b((?:csv|jsonl)(?:<any>)?\([^)]*)\)/, `$1, ${options})`);
const withType =
  (column: string, type: string): Edit =>
  (job) =>
    job.replace(new RegExp(`\\b${column}: '[^']*'`), `${column}: '${type}'`);
const withTimeField: Edit = (job) => job.replace(/\(\w+\) => Date\.parse\(\w+\.(\w+)\)/, "'$1'");

const CASES: Record<string, Case> = {
  'aggregate-null-column': {},
  'csv-backslash-quotes': { edit: withOptions(String.raw`{ escape: '\\' }`) },
  'csv-epoch-micros': { edit: withType('ts', 'time:us') },
  'csv-float-nan': {},
  'csv-no-header': {},
  'csv-null-markers': {},
  'csv-trailing-separator': {},
  'follow-replaced-by-longer-copy': {},
  'follow-symlink-rotated-while-down': {},
  'group-float-residue': {},
  // The third row ranks too low to change the top two, so the group emits no change for it, as docs/tables.md says.
  'group-topn': { omittedRepeat: 3 },
  'join-key-types': { refusal: /Keys of different types never match/, edit: withType('id', 'int') },
  'json-array-one-line': {},
  'json-array-pretty': {},
  'json-pretty-objects': {},
  'jsonl-iso-time': {},
  'jsonl-nested-time-missing': { anyOrder: true },
  'jsonl-nginx-time': { edit: withTimeField },
  'jsonl-nul-hole': {},
  'jsonl-python-nan': {},
  'jsonl-zoneless-time': { edit: withTimeField },
  'latest-bigint-sequence': {},
  'sum-bigint': {},
  'sum-money': {},
  'sum-number-strings': { edit: withOptions("{ columns: { host: 'string', at: 'time:ms', bytes: 'int' } }") },
  'sum-past-2-53': {
    refusal: /has passed 9007199254740991.*read the column as bigint/,
    edit: withType('units', 'bigint'),
  },
  'tsconfig-path-alias': {},
  'tsv-leading-quote': { edit: withOptions('{ quote: false }') },
  'tsv-quoted-start': { edit: withOptions('{ quote: false }') },
};

/** A missing folder fails the file, so that it never passes unrun. */
function inputsFolder(): string {
  const { MILLRACE_AWKWARD_INPUTS: named, MILLRACE_DATA: data } = process.env;
  const folder = resolve(named || join(data || join(ROOT, '../shared/data'), '../faults/inputs'));
  if (existsSync(folder)) return folder;
  throw new Error(`${folder} does not exist. Set MILLRACE_AWKWARD_INPUTS to the folder that holds the awkward inputs.`);
}

const INPUTS = inputsFolder();
const textOf = (name: string, file: string) => readFileSync(join(INPUTS, name, file), 'utf8');

/** Runs a copy of the input's folder, which may be read-only. One worker keeps the rows in the order of the file. */
function runJob(name: string, job: string) {
  const copy = folderWith();
  for (const file of readdirSync(join(INPUTS, name), { recursive: true, encoding: 'utf8' })) {
    const path = join(INPUTS, name, file);
    if (statSync(path).isDirectory()) continue;
    mkdirSync(dirname(join(copy, file)), { recursive: true });
    writeFileSync(join(copy, file), file === 'job.ts' ? job : readFileSync(path));
  }
  // A reader that used the host's zone would go unnoticed in UTC.
  const env = { TZ: 'America/New_York' };
  return new Child(copy, [process.execPath, MAIN, 'run', 'job.ts', '--workers', '1'], env).ended;
}

test('every input has a case, and every case an input', () => {
  const names = readdirSync(INPUTS).filter((name) => name !== 'README.md');
  expect(names.sort()).toEqual(Object.keys(CASES).sort());
});

test('a job is edited or refused only where its README allows it, apart from the one that needs declared columns', () => {
  const unlisted = Object.entries(CASES).filter(([name, { edit, refusal }]) => {
    const allowance = refusal ? /^Expected:.*\bor (else )?an error/m : /^Expected:.*job\.ts may/m;
    return (edit || refusal) && !allowance.test(textOf(name, 'README.md'));
  });
  // Without columns, its numbers in strings are summed as decimals, which print as strings.
  expect(unlisted.map(([name]) => name)).toEqual(['sum-number-strings']);
});

test.each(Object.entries(CASES))('%s', async (name, input) => {
  const { edit, refusal, anyOrder, omittedRepeat } = input;
  const original = textOf(name, 'job.ts');
  if (refusal) {
    expect(await runJob(name, original)).toMatchObject({ code: 1, stderr: expect.stringMatching(refusal) });
  }
  const job = edit?.(original) ?? original;
  if (edit) expect(job, 'The edit found nothing to change').not.toBe(original);

  const { code, stdout, stderr } = await runJob(name, job);
  expect(code, stderr).toBe(0);
  // Lines are compared as text, because parsing them would round large integers.
  const printed = lines(stdout);
  const expected = lines(textOf(name, 'expected.jsonl'));
  if (omittedRepeat) expect(expected.splice(omittedRepeat - 1, 1)).toEqual([expected[omittedRepeat - 2]]);
  if (anyOrder) for (const rows of [printed, expected]) rows.sort();
  expect(printed, stderr).toEqual(expected);
});
