import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { folderWith } from '../harness/child.js';

const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

/** The first size is within the limit, and so many more are past it. */
const refused = (sizes: number, problem: RegExp) => ['taken', ...Array(sizes).fill(expect.stringMatching(problem))];

test('a record, key or value past a limit is refused by name, within a small heap', () => {
  const dir = folderWith({ 'package.json': '{ "type": "module" }' });
  const entryPoints = [pathOf('limits-program.ts'), pathOf('limits-job.ts')];
  const external = ['millrace', './limits-job.js'];
  buildSync({ entryPoints, bundle: true, external, platform: 'node', format: 'esm', outdir: dir });
  mkdirSync(join(dir, 'node_modules'));
  symlinkSync(pathOf('../..'), join(dir, 'node_modules/millrace'), 'junction');
  const args = ['--max-old-space-size=128', 'limits-program.js'];
  const lines = execFileSync(process.execPath, args, { cwd: dir, encoding: 'utf8', timeout: 100_000 }).trim();

  const longPart = /^MillraceError: .* a map's key or a timer's tag.* 64 KiB/;
  const nesting = [...refused(2, /^MillraceError: .*200 levels/), expect.stringMatching(/^MillraceError: .*a cycle/)];
  expect(Object.fromEntries(lines.split('\n').map((line) => JSON.parse(line)))).toEqual({
    key: refused(2, /^key: .*64 KiB/),
    'map key': refused(2, longPart),
    tag: refused(2, longPart),
    'wide map key of the longest key': refused(1, longPart),
    'wide tag of the longest key': refused(1, longPart),
    member: refused(2, /^decode: .*16384 characters/),
    future: refused(2, /^future: .*maxFuture/),
    past: refused(2, /^time: /),
    state: nesting,
    record: nesting,
    params: nesting,
    push: nesting,
    line: refused(3, /^MillraceError: .*500 levels/),
    'long line': refused(1, /^MillraceError: .*128 MiB/),
  });
});
