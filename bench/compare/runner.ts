import { appendFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { Workload } from '../catalog.js';
import { runChecked } from '../engines/checked.js';
import type { Result, Trial } from '../engines/trial.js';
import { median } from '../figures.js';
import type { Options } from './options.js';

/** The runs of one trial. */
export class Series {
  readonly results: Result[] = [];

  constructor(readonly trial: Trial) {}

  median(of: (result: Result) => number): number {
    return median(this.results.map(of));
  }

  get rate(): number {
    return this.median((result) => result.eventsPerSecond);
  }

  get peakRssMb(): number {
    return this.median((result) => result.peakRssMb);
  }
}

/** Makes trials at the chosen scale, runs them and logs them. A wrong result ends the comparison. */
export class Runner {
  private readonly finished: Series[] = [];

  constructor(readonly options: Options) {}

  chosen<W extends Pick<Workload, 'name'>>(workloads: readonly W[]): W[] {
    return workloads.filter(({ name }) => this.options.only?.includes(name) ?? true);
  }

  trial(engine: Trial['engine'], { name, events }: Workload, changes: Partial<Trial> = {}): Trial {
    const scaled = Math.ceil(events * this.options.scale);
    return { engine, workload: name, events: scaled, parallelism: 2, checkpointMs: 1000, ...changes };
  }

  /** The trials take turns, so that a change in the machine's load falls on them all. */
  async inTurn<const T extends readonly Trial[]>(
    trials: T,
    runs: number = this.options.runs,
  ): Promise<{ [N in keyof T]: Series }> {
    const all = trials.map((trial) => new Series(trial));
    for (let run = 0; run < runs; run++) {
      for (const { trial, results } of all) results.push(await this.run(trial));
    }
    this.finished.push(...all);
    return all as { [N in keyof T]: Series };
  }

  /** The runs that an earlier section made of this trial, or else new ones. */
  async known(trial: Trial): Promise<Series> {
    return this.finished.find((series) => isDeepStrictEqual(series.trial, trial)) ?? (await this.inTurn([trial]))[0];
  }

  log(result: object): void {
    const line = JSON.stringify({ ...result, at: new Date() });
    console.error(line);
    if (this.options.log !== undefined) appendFileSync(this.options.log, `${line}\n`);
  }

  private async run(trial: Trial): Promise<Result> {
    const result = await runChecked(trial);
    this.log(result);
    return result;
  }
}
