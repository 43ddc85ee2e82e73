/** Follows docs/tutorial.md as its reader does. A `text` block is what the `sh` block before it prints. */
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { Child } from '../harness/child.js';
import { fencesIn } from '../project/samples.js';

const PATIENCE = { timeout: 60_000, interval: 100 };
/** With `yes` off, npx fails rather than fetch a package that is not installed. */
const ENV = { npm_config_yes: 'false', npm_config_prefer_offline: 'true', npm_config_audit: 'false', LC_ALL: 'C' };

export async function followTutorial(folder: string): Promise<void> {
  const shell = new Child(folder, ['bash'], ENV);
  onTestFinished(async () => {
    shell.process.stdin.end();
    await shell.endedWithin(10_000);
  });
  shell.process.stdin.write("set -o pipefail; trap 'for job in $(jobs -p); do kill -9 $job; done' EXIT\n");

  async function type(commands: string): Promise<string> {
    shell.stdout = '';
    shell.process.stdin.write(`{ ${commands}} </dev/null; echo "ended with $?."\n`);
    await shell.until(() => /ended with \d+\.\n$/.test(shell.stdout), { timeoutMs: 300_000 });
    expect(shell.stdout, commands + shell.stderr).toMatch(/ended with 0\.\n$/);
    return shell.stdout.replace('ended with 0.\n', '');
  }

  const fences = fencesIn('docs/tutorial.md');
  for (const [i, { language, code }] of fences.entries()) {
    const shown = fences[i + 1]?.language === 'text' ? fences[i + 1]!.code : undefined;
    if (language === 'ts') {
      const [, name, text] = /^\/\/ (\S+)\n(.*)/s.exec(code)!;
      const path = join(folder, name!);
      // The page shows the files that `init` has written, and has its reader save the others.
      if (existsSync(path)) expect(readFileSync(path, 'utf8')).toBe(text);
      else writeFileSync(path, code);
    } else if (language === 'sh' && shown === undefined) {
      await type(code);
    } else if (language === 'sh' && code.includes(' &\n')) {
      await type(code);
      await shell.printed('stderr', shown!);
    } else if (language === 'sh') {
      // The reader looks again until the service has written its results.
      await vi.waitFor(async () => expect(await type(code)).toBe(shown), PATIENCE);
    }
  }
}
