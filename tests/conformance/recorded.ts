/** Holds the answers of `npm run conformance` to those that were recorded from Flink. */
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { JobProcess } from '../harness/job-process.js';

export interface RecordedSuite<Outputs> {
  /** The file of cases, from this folder, and any flags that choose the suite. */
  readonly args: readonly [cases: string, ...flags: string[]];
  readonly count: number;
  /** Gives equal values for outputs that differ only in what does not matter. */
  canonical(outputs: Outputs): unknown;
}

const folder = fileURLToPath(new URL('.', import.meta.url));

function parseLines<T>(text: string): T[] {
  return text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line) as T);
}

export function casesOf<Case>({ args }: Pick<RecordedSuite<unknown>, 'args'>): Case[] {
  return parseLines(readFileSync(`${folder}${args[0]}`, 'utf8'));
}

export const OPERATORS: RecordedSuite<Record<string, unknown>[][]> = {
  args: ['cases.jsonl'],
  count: 300,
  // Neither the order of a step's rows nor that of a row's fields matters.
  canonical: (steps) => steps.map((rows) => rows.map((row) => JSON.stringify(row, Object.keys(row).sort())).sort()),
};

export function testRecordedCases<Outputs>(suite: RecordedSuite<Outputs>, ...flags: string[]): void {
  const { args, count, canonical } = suite;
  const cases = casesOf<{ id: string; expected: Outputs }>(suite);
  let answers: { id: string; outputs: Outputs }[];

  beforeAll(async () => {
    const command = ['npm', 'run', '-s', 'conformance', '--', ...args, ...flags];
    answers = parseLines((await new JobProcess(command, { cwd: folder }).succeeded()).stdout);
  }, 600_000);

  test(`each of the ${count} cases has one answer`, () => {
    expect(answers).toHaveLength(count);
    expect(answers.map(({ id }) => id)).toEqual(cases.map(({ id }) => id));
  });

  test.each(cases)('$id gives what Flink gave', ({ id, expected }) => {
    expect(canonical(answers.find((answer) => answer.id === id)!.outputs)).toEqual(canonical(expected));
  });
}
