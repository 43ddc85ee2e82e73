/** The engine reads what operators say of themselves, and never asks which one it has. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { globSync } from 'tinyglobby';
import { expect, test } from 'vitest';
import { ALL_VIEWS } from '../../src/operators/generated-views.js';
import { ROOT } from '../harness/child.js';

const read = (path: string): string => readFileSync(join(ROOT, 'src', path), 'utf8');
const files = (pattern: string): string[] => globSync(pattern, { cwd: join(ROOT, 'src') });

const nameIn = (descriptor: string): string => /^ {2}name: '(.+)',$/m.exec(read(descriptor))![1]!;
const NAMES = files('operators/*/descriptor.ts').map(nameIn);
const NAME = `'(?:${NAMES.join('|')})'`;
const FAULTS = [
  /['"][./]+\/operators\/(?!generated-views\.js)/,
  /\.type(?:\.name)? [!=]==/,
  /\.operator [!=]== ['"]/,
  new RegExp(String.raw`\bkind [!=]== ${NAME}|\bcase ${NAME}`),
];

/** The builder and SQL make each operator's steps, and the migration knows the operators that version 2 had. */
const KNOWING = /^(?:operators|api|sql|connectors|formats)\/|^index\.ts$|^checkpoint\/stored\/version-2\.ts$/;

const isAtFault = (line: string): boolean => FAULTS.some((fault) => fault.test(line));

test('no file of the engine imports an operator, or tests for one', () => {
  const engine = files('**/*.ts').filter((path) => !KNOWING.test(path));
  expect(engine.length).toBeGreaterThan(100);
  expect(
    engine.flatMap((path) =>
      read(path)
        .split('\n')
        .filter(isAtFault)
        .map((line) => `${path}: ${line}`),
    ),
  ).toEqual([]);
});

test("the views of every operator that has some are found, under its descriptor's name", () => {
  const names = files('operators/*/views.ts').map((path) => nameIn(path.replace(/views\.ts$/, 'descriptor.ts')));
  expect(names.length).toBeGreaterThan(0);
  expect(ALL_VIEWS.map(({ operator }) => operator).sort()).toEqual(names.sort());
});

test.each([
  "import { TABLE } from '../operators/table/descriptor.js';",
  'if (step.type === TABLE) return;',
  "if (step.type.name !== 'join') return;",
  "if (schema.operator === 'table') return;",
  "if (step.kind === 'external lookup') return;",
  "case 'window':",
])('%s would be found', (line) => {
  expect(isAtFault(line)).toBe(true);
});
