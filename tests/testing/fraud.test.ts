import { expect, test } from 'vitest';
import { Child, ROOT } from '../harness/child.js';

test("the fraud example passes its own test, under Node's test runner", async () => {
  const command = [process.execPath, '--import', 'tsx', '--test', '--test-reporter=tap', 'examples/fraud.test.ts'];
  const { code, stdout } = await new Child(ROOT, command).ended;
  expect(stdout).toContain('# pass 1\n# fail 0\n');
  expect(code).toBe(0);
});
