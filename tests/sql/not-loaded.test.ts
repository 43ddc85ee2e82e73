import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../harness/child.js';

/** Whether a built module, or one that it imports at its start, has code from `src/sql/`. */
function loadsSql(entry: string): boolean {
  const paths = new Set([join(ROOT, 'dist', entry)]);
  for (const path of paths) {
    const text = readFileSync(path, 'utf8');
    if (text.includes(' build/sql/')) return true;
    for (const [, specifier] of text.matchAll(/^import (?:.* from )?"(\.[^"]+)";$/gm))
      paths.add(join(dirname(path), specifier));
  }
  return false;
}

test('a job that uses no SQL loads none of it', () => {
  const entries = ['index.js', 'cli/main.js', 'runtime/worker-thread.js', 'runtime/storage-thread.js', 'sql/index.js'];
  expect(entries.filter(loadsSql)).toEqual(['sql/index.js']);
});
