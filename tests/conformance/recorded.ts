/** Holds the answers of `npm run conformance` to those that were recorded from Flink. */
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { beforeAll, expect, test } from 'vitest';
import { JobProcess } from '../harness/job-process.js';

type Steps = Record<string, unknown>[][];
type Answer = { id: string; outputs: Steps };

const folder = fileURLToPath(new URL('.', import.meta.url));
const cases = parseLines<{ id: string; expected: Steps }>(readFileSync(`${folder}cases.jsonl`, 'utf8'));

function parseLines<T>(text: string): T[] {
  return text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line) as T);
}

/** Neither the order of a step's rows nor that of a row's fields matters. */
function canonical(steps: Steps): string[][] {
  return steps.map((rows) => rows.map((row) => JSON.stringify(row, Object.keys(row).sort())).sort());
}

async function answersWith(...flags: string[]): Promise<Answer[]> {
  const command = ['npm', 'run', '-s', 'conformance', '--', 'cases.jsonl', ...flags];
  const { stdout } = await new JobProcess(command, { cwd: folder }).succeeded();
  return parseLines(stdout);
}

export function testRecordedCases(...flags: string[]): void {
  let answers: Answer[];

  beforeAll(async () => {
    answers = await answersWith(...flags);
  }, 600_000);

  test('each of the 300 cases has one answer', () => {
    expect(answers).toHaveLength(300);
    expect(answers.map(({ id }) => id)).toEqual(cases.map(({ id }) => id));
  });

  test.each(cases)('$id gives what Flink gave', ({ id, expected }) => {
    expect(canonical(answers.find((answer) => answer.id === id)!.outputs)).toEqual(canonical(expected));
  });
}
