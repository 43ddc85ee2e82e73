/** What the tests of lost logs do to a job's folder, and how they then end the job. */
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { App, Input, Output, OutputBatch } from 'millrace';
import type { Pushed } from './jobs/relay.js';
import { all, pushed } from './support.js';

export const remove = (...path: string[]): void => rmSync(join(...path), { recursive: true });

export function copy(from: string, to: string): void {
  rmSync(to, { recursive: true, force: true });
  cpSync(from, to, { recursive: true, filter: (path) => !/millrace-evicted|sock/.test(path) });
}

export type Pushing = App<{ input: Input<Pushed>; output: Output<Pushed> }>;

/** Pushes one more record, and gives all the batches that the output then has. */
export async function finish(app: Pushing): Promise<OutputBatch<Pushed>[]> {
  await app.ports.input.push(pushed(99, 1));
  await app.stop();
  return all(app.ports.output);
}
