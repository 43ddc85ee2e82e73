/**
 * Every `ts` block of the documentation is a complete module that compiles and runs. A first line `// name.ts` names
 * its file, so that other blocks of its page can import it. The blocks of a page run in order, in one folder.
 */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test, vi } from 'vitest';
import { Child, MAIN, ROOT } from '../cli/child.js';
import { consumerWith, typeCheck } from './consumer.js';

const TSX = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;
const BLOCK_TIMEOUT_MS = 60_000;
const PAGE_TIMEOUT_MS = 600_000;

interface Block {
  readonly file: string;
  readonly code: string;
}

function blocksOf(page: string): Block[] {
  return [...page.matchAll(/^( *)```(?:ts|typescript)\b.*\n([\s\S]*?)^\1```/gm)].map((match) => {
    const code = match[2]!;
    const line = page.slice(0, match.index).split('\n').length;
    return { file: /^ *\/\/ ([\w./-]+\.ts) *\n/.exec(code)?.[1] ?? `line-${line}.ts`, code };
  });
}

function argumentsFor({ file, code }: Block): string[] {
  if (file.endsWith('.test.ts')) return ['--import', TSX, '--test', file];
  return code.includes('export default job(') ? [MAIN, 'run', file] : ['--import', TSX, file];
}

async function stopAfterACheckpoint(child: Child, dir: string): Promise<void> {
  const hasCheckpoint = () =>
    existsSync(dir) && readdirSync(dir, { recursive: true }).some((name) => /\.manifest$/.test(String(name)));
  await vi.waitUntil(() => child.process.exitCode !== null || hasCheckpoint(), BLOCK_TIMEOUT_MS);
  child.process.kill('SIGINT');
}

/** What went wrong with each block, if anything. */
async function faultsOf(blocks: readonly Block[]): Promise<string[]> {
  const repeated = blocks.find(({ file }, i) => blocks.findIndex((other) => other.file === file) < i);
  if (repeated !== undefined) return [`Two blocks are named ${repeated.file}.`];
  const orders = readFileSync(join(ROOT, 'examples/orders.csv'), 'utf8');
  const folder = consumerWith({
    'orders.csv': orders,
    'examples/orders.csv': orders,
    ...Object.fromEntries(blocks.map(({ file, code }) => [file, code])),
  });
  const checked = await typeCheck(folder);
  const faults = checked.code === 0 ? [] : [checked.stdout + checked.stderr];
  for (const block of blocks) {
    const isEndless = /follow: true|flow\.input/.test(block.code);
    const dir = join(folder, `state of ${block.file}`);
    const child = new Child(folder, [process.execPath, ...argumentsFor(block), ...(isEndless ? ['--dir', dir] : [])]);
    child.process.stdin.end();
    if (isEndless) await stopAfterACheckpoint(child, dir);
    const timer = setTimeout(() => child.process.kill('SIGKILL'), BLOCK_TIMEOUT_MS);
    const { code, stdout, stderr } = await child.ended.finally(() => clearTimeout(timer));
    if (code !== 0) faults.push(`${block.file} ended with ${code ?? 'a timeout'}:\n${stdout}${stderr}`);
  }
  return faults;
}

const docs = readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' }).filter((name) =>
  name.endsWith('.md'),
);
const read = (page: string): Block[] => blocksOf(readFileSync(join(ROOT, page), 'utf8'));
const pages = ['README.md', ...docs.map((name) => `docs/${name}`).filter((page) => read(page).length > 0)];

test.each(pages)('every sample in %s compiles and runs', { timeout: PAGE_TIMEOUT_MS }, async (page) => {
  const blocks = read(page);
  expect(blocks).not.toEqual([]);
  expect(await faultsOf(blocks)).toEqual([]);
});

test('a sample that does not compile, throws, fails its test or is a broken job is found out', async () => {
  const samples = [
    '// shared.ts\nexport const answer = 42;',
    "// fine.ts\nimport { ms } from 'millrace';\nimport { answer } from './shared.js';\nconsole.log(answer, ms('1s'));",
    "// mistyped.ts\nexport const answer: number = 'none';",
    "throw new Error('thrown');",
    "// failing.test.ts\nimport { test } from 'node:test';\ntest('fails', () => Promise.reject(new Error()));",
    "// job.ts\nimport { job } from 'millrace';\nexport default job(import.meta.url, () => {});",
  ];
  const page = samples.map((code) => `\`\`\`ts\n${code}\n\`\`\`\n`).join('');
  expect(await faultsOf(blocksOf(page))).toEqual([
    expect.stringMatching(/^mistyped\.ts\(2,\d+\): error [^\n]*\n$/),
    expect.stringMatching(/^line-15\.ts ended with 1/),
    expect.stringMatching(/^failing\.test\.ts ended with 1/),
    expect.stringMatching(/^job\.ts ended with 1:.*no source/s),
  ]);
});
