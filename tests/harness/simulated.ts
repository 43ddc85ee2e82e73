import { job, type Source } from '../../src/index.js';
import type { Simulation } from '../../src/testing/index.js';

/** The virtual clock starts after every event time in these tests, so that none is rejected as future. */
export const NOW = 1_700_000_000_000;

export interface Event {
  id: number;
  key: string;
  at: number;
  value: number;
}

export interface Scenario {
  readonly seed: number;
  readonly workers: number;
  readonly memory: '0.02MB' | undefined;
  readonly crashes: boolean;
}

export const SCENARIOS: readonly Scenario[] = [
  { seed: 1, workers: 1, memory: undefined, crashes: false },
  { seed: 2, workers: 3, memory: undefined, crashes: true },
  { seed: 3, workers: 1, memory: '0.02MB', crashes: false },
  { seed: 4, workers: 2, memory: '0.02MB', crashes: true },
];

export const NAME = 'seed $seed, $workers workers, memory $memory, crashes $crashes';

export function optionsOf({ seed, workers, memory }: Scenario) {
  return { now: NOW, seed, workers, memory };
}

export const inline = <Ports>(build: Parameters<typeof job<Ports>>[1]) => job(import.meta.url, build);

/** A simulation replaces each source that the job returns, so this one is never read. */
export function scripted<T>(): Source<T> {
  return {
    splits: () => [],
    read() {
      throw new Error('The job must return this source as a port.');
    },
  };
}

export class Dice {
  private state: number;

  constructor(seed: number) {
    this.state = Math.imul(seed, 0x9e3779b1);
  }

  below(limit: number): number {
    this.state = (this.state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.state ^ (this.state >>> 15), this.state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return Math.floor((((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32) * limit);
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)]!;
  }
}

/** About one a millisecond across time zero, a third of them on one key, and a fifth up to `behind` out of order. */
export function events(dice: Dice, { count = 600, keys = 40, behind = 120, firstId = 0 } = {}): Event[] {
  return Array.from({ length: count }, (_, i) => ({
    id: firstId + i,
    key: dice.below(3) === 0 ? 'hot' : `k${dice.below(keys)}`,
    at: i - count / 2 - (dice.below(5) === 0 ? dice.below(behind) : 0),
    value: dice.below(200) - 100,
  }));
}

export async function maybeCrash(simulation: Simulation<unknown>, scenario: Scenario, dice: Dice): Promise<void> {
  if (scenario.crashes && dice.below(3) === 0) await simulation.crash({ workers: 1 + dice.below(3) });
}

/** Pushes each input in slices, with commits and crashes between them, and ends it. */
export async function feed<T>(
  simulation: Simulation<unknown>,
  scenario: Scenario,
  inputs: readonly (readonly [port: { push(...records: T[]): void }, records: readonly T[]])[],
): Promise<void> {
  const dice = new Dice(scenario.seed + 1000);
  const slices = 5;
  for (let slice = 0; slice < slices; slice++) {
    for (const [port, records] of inputs) {
      const size = Math.ceil(records.length / slices);
      port.push(...records.slice(slice * size, (slice + 1) * size));
    }
    await maybeCrash(simulation, scenario, dice);
    if (slice === 2 || dice.below(2) === 0) await simulation.advanceTo(NOW);
    if (slice === 2 && scenario.crashes) await simulation.crash({ workers: 1 + (scenario.workers % 3) });
  }
  await simulation.finish();
}

/** Each record with its split's watermark just before it. */
export function* withWatermarks(split: readonly Event[], disorderMs: number): Generator<[Event, number]> {
  let watermark = -Infinity;
  for (const event of split) {
    yield [event, watermark];
    watermark = Math.max(watermark, event.at - disorderMs - 1);
  }
}

export function groupBy<T>(items: Iterable<T>, nameOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const name = nameOf(item);
    if (!groups.has(name)) groups.set(name, []);
    groups.get(name)!.push(item);
  }
  return groups;
}

/** For comparing flat rows whose order is not defined. */
export function bag(rows: readonly unknown[]): string[] {
  const isRow = (row: unknown): row is object => typeof row === 'object' && row !== null && !Array.isArray(row);
  return rows.map((row) => JSON.stringify(isRow(row) ? Object.entries(row).sort() : row)).sort();
}

export const ascending = (numbers: Iterable<number>): number[] => [...numbers].sort((a, b) => a - b);
export const idsOf = (records: Iterable<{ id: number }>): number[] => [...records].map(({ id }) => id);
