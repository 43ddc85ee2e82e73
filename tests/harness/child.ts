/** Real child processes in temporary folders. Both are cleared away when the test ends. */
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, vi } from 'vitest';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const MAIN = join(ROOT, 'dist/cli/main.js');

export interface Ended {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export class Child {
  readonly process: ChildProcessWithoutNullStreams;
  readonly ended: Promise<Ended>;
  stdout = '';
  stderr = '';

  constructor(cwd: string, [command, ...args]: readonly string[], env: NodeJS.ProcessEnv = {}) {
    this.process = spawn(command!, args, {
      cwd,
      env: { ...process.env, NO_COLOR: '1', FORCE_COLOR: undefined, ...env },
    });
    for (const name of ['stdout', 'stderr'] as const) {
      this.process[name].setEncoding('utf8').on('data', (text: string) => {
        this[name] += text;
      });
    }
    this.ended = new Promise((resolve, reject) => {
      this.process.on('error', reject);
      this.process.on('close', (code) => resolve({ code, stdout: this.stdout, stderr: this.stderr }));
    });
    onTestFinished(() => void this.process.kill('SIGKILL'));
  }

  async printed(stream: 'stdout' | 'stderr', text: string): Promise<void> {
    await vi.waitFor(() => expect(this[stream]).toContain(text), { timeout: 60_000, interval: 20 });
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
