import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { Child, folderWith, MAIN } from '../../harness/child.js';

const JOB = fileURLToPath(new URL('jobs/misspelled.ts', import.meta.url));

test.each([
  [3, ['cent']],
  [1500, ['cent', 'price']],
])('%i records warn of the fields %j, which none has, and not of a rare one', async (count, fields) => {
  const lines = Array.from({ length: count }, (_, at) =>
    JSON.stringify({ shop: 'a', at, cents: 1, ...(at === 500 && { tip: 1 }) }),
  );
  const cwd = folderWith({ 'in.jsonl': lines.join('\n') });
  const { stderr } = await new Child(cwd, [process.execPath, MAIN, 'run', JOB, '--workers', '1']).ended;
  const warned = new Set(
    [...stderr.matchAll(/(\w+): The aggregate '\w+' reads the field '(\w+)'/g)].map(
      ([, step, field]) => `${step} ${field}`,
    ),
  );
  expect([...warned].sort()).toEqual(['days', 'totals'].flatMap((step) => fields.map((field) => `${step} ${field}`)));
});
