/** Real child processes in temporary folders. Both are cleared away when the test ends. */
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { JobProcess, ROOT } from './job-process.js';

export { type Ended, ROOT } from './job-process.js';
export const MAIN = join(ROOT, 'dist/cli/main.js');

/** A process that prints no colours, and that is killed when the test ends. */
export class Child extends JobProcess {
  constructor(cwd: string, command: readonly string[], env: NodeJS.ProcessEnv = {}) {
    super(command, { cwd, env: { NO_COLOR: '1', FORCE_COLOR: undefined, ...env } });
    onTestFinished(() => void this.kill());
  }
}

/** `millrace run`, on one worker unless `args` say otherwise. */
export function run(cwd: string, ...args: string[]): Child {
  return new Child(cwd, [process.execPath, MAIN, 'run', '--workers', '1', ...args]);
}

/** Its name has a space and brackets, which stack frames and URLs treat specially. */
export function folderWith(files: Record<string, string> = {}): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'my jobs (new) ')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  return folder;
}

export function lines(text: string): string[] {
  return text.split('\n').filter((line) => line !== '');
}

export function rows<Row>(text: string): Row[] {
  return lines(text).map((line) => JSON.parse(line) as Row);
}
