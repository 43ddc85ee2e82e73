import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../harness/child.js';
import { blocksIn, blocksOf, faultsOf, PAGE_TIMEOUT_MS } from './samples.js';

/** Their samples need a server, so that server's tests run them. */
const SERVED = ['cluster.md', 'kafka.md', 'postgres.md', 'reading-postgres.md', 'redis.md', 's3.md'];

const docs = readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' }).filter(
  (name) => name.endsWith('.md') && !SERVED.includes(name.replace(/^kafka-\w+/, 'kafka')),
);
const pages = ['README.md', ...docs.map((name) => `docs/${name}`).filter((page) => blocksIn(page).length > 0)];

test.each(pages)('every sample in %s compiles and runs', { timeout: PAGE_TIMEOUT_MS }, async (page) => {
  const blocks = blocksIn(page);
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
