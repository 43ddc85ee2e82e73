/**
 * The driver with which tests, chaos campaigns and benchmarks start, watch and kill the processes that run jobs.
 * It signals only the processes that it started, and it does not depend on a test runner.
 */
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import './no-cloud.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export interface Ended {
  /** The exit code is null if a signal ended the process. */
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface ProcessOptions {
  readonly cwd?: string;
  /** These variables are added to this process's own. One that is undefined is left out. */
  readonly env?: NodeJS.ProcessEnv;
  /** These streams are copied to this process's own, as well as being kept. */
  readonly echo?: readonly Stream[];
  /** A process has a channel for `process.send` only if this is given. */
  onMessage?(message: unknown): void;
}

export interface Patience {
  readonly timeoutMs?: number;
  readonly pollMs?: number;
}

type Stream = 'stdout' | 'stderr';

const running = new Set<JobProcess>();
// This listener comes first, so that the others can remove the folders that the jobs were writing to.
process.prependListener('exit', () => {
  for (const job of running) void job.kill();
});

/** The command that runs a TypeScript file. Node's own flags, such as `--cpu-prof`, are passed on. */
export function scriptCommand(file: URL, ...args: string[]): string[] {
  const runner = new URL('../../bench/run.js', import.meta.url);
  return [process.execPath, ...process.execArgv, fileURLToPath(runner), fileURLToPath(file), ...args];
}

/** A child process, which is killed when this process exits if it is still running. */
export class JobProcess {
  readonly process: ChildProcessWithoutNullStreams;
  /** Resolves once the process has ended and all its output and messages have arrived. Rejects if it cannot start. */
  readonly ended: Promise<Ended>;
  stdout = '';
  stderr = '';

  constructor([program, ...args]: readonly string[], { cwd, env, echo = [], onMessage }: ProcessOptions = {}) {
    this.process = spawn(program!, args, {
      cwd,
      env: { ...process.env, ...env },
      stdio: onMessage === undefined ? 'pipe' : ['pipe', 'pipe', 'pipe', 'ipc'],
    }) as ChildProcessWithoutNullStreams;
    running.add(this);
    if (onMessage !== undefined) this.process.on('message', onMessage);
    for (const stream of ['stdout', 'stderr'] as const) {
      this.process[stream].setEncoding('utf8').on('data', (text: string) => {
        this[stream] += text;
        if (echo.includes(stream)) process[stream].write(text);
      });
    }
    this.ended = new Promise((resolve, reject) => {
      this.process.on('error', reject);
      this.process.on('close', (code) => {
        running.delete(this);
        resolve({ code, stdout: this.stdout, stderr: this.stderr });
      });
    });
  }

  /** The exit code, or the signal that ended the process. It is undefined while the process runs. */
  get ending(): number | NodeJS.Signals | undefined {
    return this.process.exitCode ?? this.process.signalCode ?? undefined;
  }

  /** Waits until `holds` is true. Throws, with what the process printed, if it ends or the time runs out first. */
  async until(holds: () => boolean, { timeoutMs = 60_000, pollMs = 5 }: Patience = {}): Promise<void> {
    const deadline = performance.now() + timeoutMs;
    while (!holds()) {
      if (!running.has(this)) throw this.failure(`ended by itself, with ${this.ending}`);
      if (performance.now() > deadline) throw this.failure(`was waited for in vain for ${timeoutMs} ms`);
      await sleep(pollMs);
    }
  }

  printed(stream: Stream, text: string): Promise<void> {
    return this.until(() => this[stream].includes(text));
  }

  /** Waits for the end, and throws unless the exit code is 0. The error calls the process `name`. */
  async succeeded(name?: string): Promise<Ended> {
    const ended = await this.ended;
    if (ended.code !== 0) throw this.failure(`ended with ${this.ending}`, name);
    return ended;
  }

  /** Waits for the end, and kills the process if that takes longer than `timeoutMs`. */
  endedWithin(timeoutMs: number): Promise<Ended> {
    const timer = setTimeout(() => void this.kill(), timeoutMs);
    return this.ended.finally(() => clearTimeout(timer));
  }

  /** Signals the process, unless it has ended, and returns `ended`. */
  kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<Ended> {
    // A process that could not start has no id, and Node may then signal this process's whole group.
    if (this.process.pid !== undefined) this.process.kill(signal);
    return this.ended;
  }

  /** Kills a job in the middle of its work, and throws if it had ended in another way. */
  async crash(): Promise<void> {
    await this.kill();
    if (this.ending !== 'SIGKILL') throw this.failure(`ended by itself, with ${this.ending}`);
  }

  private failure(what: string, name = "The job's process"): Error {
    return new Error(`${name} ${what}.\n${this.stderr}${this.stdout}`);
  }
}

/** A script that has a channel to its driver calls this, so that it also ends when the driver is killed outright. */
export function endWithDriver(): void {
  process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
}
