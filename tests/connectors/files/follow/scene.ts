/** A folder of logs, and a job that follows it and can be stopped and resumed. */
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { expect } from 'vitest';
import { jsonl } from '../../../../src/connectors/files/index.js';
import { temporaryFolder } from '../../drive.js';
import { type Checkpoint, eventually, Following } from '../../following.js';

const CLOCK_TICK_MS = 12;

export type JobState = 'running' | 'down';
export const JOB_STATES: readonly JobState[] = ['running', 'down'];

export const upTo = (last: number, first = 1): number[] =>
  Array.from({ length: last - first + 1 }, (_, n) => first + n);
export const linesOf = (numbers: readonly number[]): string => numbers.map((number) => `${number}\n`).join('');

export class Scene {
  readonly dir = fs.realpathSync(temporaryFolder());
  job!: Following<number>;
  private readonly earlierRejects: string[] = [];

  constructor(
    public pattern: string,
    files: Record<string, readonly number[]> = {},
  ) {
    for (const [name, numbers] of Object.entries(files)) this.write(name, numbers);
  }

  get rejects(): string[] {
    return [...this.earlierRejects, ...this.job.rejects];
  }

  at(name: string): string {
    return join(this.dir, name);
  }

  /** A name that ends in `.gz` is written as gzip. */
  write(name: string, numbers: readonly number[]): void {
    fs.mkdirSync(dirname(this.at(name)), { recursive: true });
    fs.writeFileSync(this.at(name), name.endsWith('.gz') ? gzipSync(linesOf(numbers)) : linesOf(numbers));
  }

  append(name: string, ...numbers: number[]): void {
    fs.appendFileSync(this.at(name), linesOf(numbers));
  }

  move(from: string, to: string): void {
    fs.renameSync(this.at(from), this.at(to));
  }

  copy(from: string, to: string): void {
    fs.copyFileSync(this.at(from), this.at(to));
  }

  remove(name: string): void {
    fs.rmSync(this.at(name));
  }

  /** As rsync does it. */
  replace(name: string, numbers: readonly number[]): void {
    this.write(`.${name}`, numbers);
    this.move(`.${name}`, name);
  }

  link(name: string, target: string): void {
    fs.mkdirSync(dirname(this.at(name)), { recursive: true });
    fs.symlinkSync(target, this.at('.link'));
    this.move('.link', name);
  }

  gzip(name: string, { keep = false } = {}): void {
    fs.writeFileSync(this.at(`${name}.gz`), gzipSync(fs.readFileSync(this.at(name))));
    if (!keep) this.remove(name);
  }

  /** Makes a file look as if its writer had finished with it a while ago. */
  age(name: string): void {
    const time = new Date(Date.now() - 60_000);
    fs.utimesSync(this.at(name), time, time);
  }

  start(from?: Checkpoint<number>): this {
    const glob = this.pattern.startsWith('.') ? this.pattern : this.at(this.pattern);
    this.earlierRejects.push(...(this.job?.rejects ?? []));
    this.job = new Following(jsonl<number>(glob, { follow: true }), from);
    return this;
  }

  async while(state: JobState, change: () => void): Promise<void> {
    const checkpoint = state === 'down' ? await this.job.stop() : undefined;
    // Files get their times from a clock that lags by up to a tick, and must not seem older than the job.
    await setTimeout(CLOCK_TICK_MS);
    change();
    if (checkpoint) this.start(checkpoint);
  }

  /** Also after a restart, which lists and looks at every file, the job has given just these, in any order. */
  async endsWith(numbers: readonly number[], rejects: readonly unknown[] = []): Promise<void> {
    await eventually(() =>
      expect(this.job.records.length + this.job.errors.length * 1e9).toBeGreaterThanOrEqual(numbers.length),
    );
    expect(this.job.errors).toEqual([]);
    this.start(await this.job.stop());
    await this.job.settles();
    const sorted = (values: readonly number[]): number[] => values.toSorted((a, b) => a - b);
    expect(sorted(this.job.records)).toEqual(sorted(numbers));
    expect([...this.rejects, ...this.job.errors]).toEqual(rejects);
  }
}
