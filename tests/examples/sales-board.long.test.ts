import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lines, ROOT, run } from '../harness/child.js';

const page = readFileSync(join(ROOT, 'docs/examples/sales-board.md'), 'utf8');
const shown = lines(/```text\n([^`]*)```/.exec(page)![1]!);

test.each(['top-products.ts', 'percentiles.ts', 'revenue-today.ts', 'funnel.ts'].map((job, i) => [job, shown[i]!]))(
  '%s prints the row that its page shows',
  async (job, row) => {
    const { code, stdout } = await run(join(ROOT, 'examples/sales-board'), job).ended;
    expect(lines(stdout)).toContain(row);
    expect(code).toBe(0);
  },
);
