/**
 * Every `ts` block of the documentation is a complete module that compiles and runs. A first line `// name.ts` names
 * its file, so that other blocks of its page can import it. The blocks of a page run in order, in one folder.
 */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Child, MAIN, ROOT } from '../harness/child.js';
import { consumerWith, typeCheck } from './consumer.js';

const TSX = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;
const BLOCK_TIMEOUT_MS = 60_000;
export const PAGE_TIMEOUT_MS = 600_000;

interface Block {
  readonly file: string;
  readonly code: string;
}

export function blocksOf(page: string): Block[] {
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
  await child.until(() => child.ending !== undefined || hasCheckpoint(), { timeoutMs: BLOCK_TIMEOUT_MS, pollMs: 50 });
  void child.kill('SIGINT');
}

/** What went wrong with each block, if anything. */
export async function faultsOf(blocks: readonly Block[], env: NodeJS.ProcessEnv = {}): Promise<string[]> {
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
    const isEndless = /follow: true|flow\.input|(?:kafka|debezium)Source[<(]/.test(block.code);
    const dir = join(folder, `state of ${block.file}`);
    const child = new Child(
      folder,
      [process.execPath, ...argumentsFor(block), ...(isEndless ? ['--dir', dir] : [])],
      env,
    );
    child.process.stdin.end();
    if (isEndless) await stopAfterACheckpoint(child, dir);
    const { code, stdout, stderr } = await child.endedWithin(BLOCK_TIMEOUT_MS);
    if (code !== 0) faults.push(`${block.file} ended with ${code ?? 'a timeout'}:\n${stdout}${stderr}`);
  }
  return faults;
}

/** Every fenced block of a page, in order. */
export function fencesIn(page: string): { language: string; code: string }[] {
  const fences = readFileSync(join(ROOT, page), 'utf8').matchAll(/^```(\w*)\n([\s\S]*?)^```/gm);
  return [...fences].map(([, language, code]) => ({ language: language!, code: code! }));
}

export function blocksIn(page: string): Block[] {
  return blocksOf(readFileSync(join(ROOT, page), 'utf8'));
}
