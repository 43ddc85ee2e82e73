import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { beforeAll, describe, expect, test } from 'vitest';

type Steps = Record<string, unknown>[][];

const folder = fileURLToPath(new URL('../../conformance/', import.meta.url));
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

describe.each([
  { name: 'run straight through', flags: [] },
  { name: 'restored after every step', flags: ['--restore'] },
])('$name', ({ flags }) => {
  let answers: { id: string; outputs: Steps }[];

  beforeAll(async () => {
    const args = ['run', '-s', 'conformance', '--', 'cases.jsonl', ...flags];
    const { stdout } = await promisify(execFile)('npm', args, { cwd: folder, maxBuffer: 2 ** 26 });
    answers = parseLines(stdout);
  });

  test('each of the 300 cases has one answer', () => {
    expect(answers).toHaveLength(300);
    expect(answers.map(({ id }) => id)).toEqual(cases.map(({ id }) => id));
  });

  test.each(cases)('$id gives what Flink gave', ({ id, expected }) => {
    expect(canonical(answers.find((answer) => answer.id === id)!.outputs)).toEqual(canonical(expected));
  });
});
