import { type ChildProcess, execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { vi } from 'vitest';
import { freePorts, HOST } from './ports.js';

/** It has characters that a URL must escape. */
export const PASSWORD = 'dummy p@ss/word';

/** A Redis on loopback that keeps every write through a kill. `redis-cli` is the independent reader. */
export class RedisServer {
  private readonly folder = mkdtempSync(join(tmpdir(), 'redis-'));
  private process: ChildProcess | undefined;
  private port = 0;

  get url(): string {
    return `redis://:${encodeURIComponent(PASSWORD)}@${HOST}:${this.port}`;
  }

  async start(): Promise<void> {
    if (spawnSync('redis-server', ['--version']).error) throw new Error('Install Redis: apt-get install redis-server');
    this.port ||= (await freePorts(1))[0]!;
    const options = {
      bind: HOST,
      port: this.port,
      dir: this.folder,
      save: '',
      appendonly: 'yes',
      requirepass: PASSWORD,
    };
    const flags = Object.entries(options).flatMap(([name, value]) => [`--${name}`, String(value)]);
    this.process = spawn('redis-server', flags, { stdio: 'ignore' });
    await vi.waitFor(() => this.cli('PING'), { timeout: 30_000, interval: 10 });
  }

  async kill(): Promise<void> {
    this.process!.kill('SIGKILL');
    await once(this.process!, 'exit');
  }

  async dispose(): Promise<void> {
    await this.kill();
    rmSync(this.folder, { recursive: true, force: true });
  }

  cli<Reply = unknown>(...command: string[]): Reply {
    const env = { ...process.env, REDISCLI_AUTH: PASSWORD };
    const flags = ['-h', HOST, '-p', `${this.port}`, '-e', '-2', '--json'];
    return JSON.parse(execFileSync('redis-cli', [...flags, ...command], { env, encoding: 'utf8', stdio: 'pipe' }));
  }
}
