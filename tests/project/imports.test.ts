import { readdirSync, readFileSync } from 'node:fs';
import { join, posix, sep } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../harness/child.js';

/** A folder imports from itself and from the levels after its own. Folders on one level do not know each other. */
const LEVELS = [
  ['cli'],
  ['index.ts'],
  ['testing', 'dashboard', 'sql'],
  ['runtime'],
  ['ports'],
  ['monitor'],
  ['api'],
  ['actors'],
  ['checkpoint'],
  ['operators'],
  ['plan'],
  ['state'],
  ['mailbox'],
  ['connectors'],
  ['formats', 'objects'],
  ['sketches'],
  ['contracts'],
  ['data'],
  ['base'],
];

/** Static, bare, dynamic and type imports, re-exports and `require`. */
const SPECIFIER = /\b(?:from|import|require)\s*\(?\s*['"`](\.[^'"`]*|millrace(?:\/[^'"`]*)?)['"`]/g;
const COMMENT_LINE = /^\s*(?:\/\/|\/?\*).*$/gm;

const folderOf = (path: string): string => path.split('/')[0]!.replace(/\.js$/, '.ts');
const levelOf = (folder: string): number => LEVELS.findIndex((level) => level.includes(folder));

function mayImport(from: string, to: string): boolean {
  if (from === to) return true;
  return levelOf(to) > levelOf(from);
}

function importsOf(text: string): string[] {
  return [...text.replace(COMMENT_LINE, '').matchAll(SPECIFIER)].map((match) => match[1]!);
}

/** `path` is relative to `src`. */
function faultsOf(path: string, text: string): string[] {
  const from = folderOf(path);
  if (levelOf(from) < 0) return [`${path} is in no folder of the list`];
  return importsOf(text).flatMap((specifier) => {
    const target = specifier.startsWith('.') ? posix.join(posix.dirname(path), specifier) : 'index.ts';
    return target === '../package.json' || mayImport(from, folderOf(target)) ? [] : [`${path} imports ${specifier}`];
  });
}

test('every import in src points down the list of folders', () => {
  const src = join(ROOT, 'src');
  const modules = readdirSync(src, { recursive: true, encoding: 'utf8' })
    .filter((path) => /\.[cm]?[jt]sx?$/.test(path))
    .map((path) => ({ path: path.replaceAll(sep, '/'), text: readFileSync(join(src, path), 'utf8') }));
  expect(modules.flatMap(({ text }) => importsOf(text)).length).toBeGreaterThan(modules.length);
  expect(modules.flatMap(({ path, text }) => faultsOf(path, text))).toEqual([]);
});

test.each([
  ['data/key.ts', "import { Ring } from '../mailbox/ring.js';"],
  ['state/table.ts', "import type {\n  Actor,\n} from '../actors/actor.js';"],
  ['api/job.ts', "export * from '../runtime/start.js';"],
  ['runtime/start.ts', "const page = await import('../dashboard/server.js');"],
  ['sketches/bloom.ts', "import '../state/runs.js';"],
  ['testing/simulate.ts', "import { serve } from '../dashboard/server.js';"],
  ['connectors/redis/sink.ts', "import { Ring } from '../../mailbox/ring.js';"],
  ['operators/window.ts', "import { job } from '../index.js';"],
  ['operators/window.ts', "import { job } from 'millrace';"],
  ['cli/run.ts', "import { events } from '../../bench/events.js';"],
  ['utils/text.ts', ''],
])('%s is at fault with %j', (path, text) => {
  expect(faultsOf(path, text)).toHaveLength(1);
});

test.each([
  ['testing/simulate.ts', "import { planOf } from '../api/job.js';"],
  ['connectors/redis/sink.ts', "import { show } from '../../base/errors.js';\nimport '../peer.js';"],
  ['data/key.ts', "import { inspect } from 'node:util';"],
])('%s may have %j', (path, text) => {
  expect(faultsOf(path, text)).toEqual([]);
});
