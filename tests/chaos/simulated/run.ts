import { type ScriptedSplit, type Simulation, type SimulationOptions, simulate } from 'millrace/testing';
import { BlockFeed } from './block-feed.js';
import { type Event, keyOf } from './event.js';
import type { Graph } from './graph.js';
import { type Item, type Round, splitsOf } from './input.js';
import { jobOf, type Ports } from './job.js';
import { Rows } from './rows.js';
import { WALL_TIMERS } from './steps/tally.js';
import { clockAt, ROUNDS } from './timeline.js';

export interface Conditions extends Omit<SimulationOptions, 'now'> {
  /** By round, the workers that a crash restarts with. They come on top of the faults that `chaos` brings. */
  readonly crashes?: readonly (number | undefined)[];
}

/** What each output committed in each round, under a name such as `s3 in round 2`. */
export type Committed = Map<string, Event[]>;

/** Enough keys that some fall to every worker. */
const SWEEP: Event[] = Array.from({ length: 48 }, (_, i) => ({ key: keyOf(i), at: 0, value: 0 }));
/** A rescale during a sweep can move a list's items to a worker that has been swept. */
const MAX_SWEEPS = 20;

/** Rounds are kept apart because a result that comes a round late, behind a stuck watermark, is a fault as well. */
export async function run(graph: Graph, rounds: readonly Round[], conditions: Conditions): Promise<Committed> {
  const { crashes = [], ...options } = conditions;
  const blockSources = graph.sources.filter((source) => source.isBlocks);
  const feeds = new Map(blockSources.map((source) => [source.id, new BlockFeed(splitsOf(source))]));
  const simulation = simulate(jobOf(graph, feeds), { ...options, now: clockAt(0) });
  const { ports } = simulation;
  const splitOf = (id: string, split: string) => (feeds.get(id) ?? ports[`source ${id}`]!).split(split);
  const splits = graph.sources.flatMap((source) => splitsOf(source).map((split) => splitOf(source.id, split)));
  const committed: Committed = new Map();
  const shown = Object.keys(ports).filter((name): name is `rows ${string}` => name.startsWith('rows '));
  const tables = new Map(shown.map((name) => [name, new Rows(name)]));
  const collect = (when: string): void => {
    for (const [name, rows] of tables) committed.set(`${name} ${when}`, rows.after(ports[name]!.take()));
    for (const { id } of [...graph.outputs, { id: 'rejects' }])
      committed.set(`${id} ${when}`, ports[`output ${id}`]!.take());
  };

  for (const [round, { rules, pushes }] of rounds.entries()) {
    ports['source rules']?.push(...rules);
    // Only the first rules are put ahead of the records by the bootstrap.
    if (ports['source rules'] && round > 0 && rules.length > 0) await simulation.advanceTo(clockAt(round));
    for (const { source, split, items } of pushes) push(splitOf(source, split), items);
    if (crashes[round] !== undefined) await simulation.crash({ workers: crashes[round] });
    await simulation.advanceTo(clockAt(round + 1));
    collect(`in round ${round}`);
  }
  if (graph.steps.some(({ kind }) => kind === WALL_TIMERS)) {
    await simulation.advanceTo(clockAt(ROUNDS + 1));
    collect('after the last wall timer');
  }
  const swept = graph.hoarded && (await sweep(simulation));
  for (const split of splits) split.end();
  if (crashes[ROUNDS] !== undefined) await simulation.crash({ workers: crashes[ROUNDS] });
  await simulation.finish();
  collect('at the end');
  if (swept) committed.set('hoard', [...swept, ...ports['output hoard']!.take()]);
  return committed;
}

function push(split: ScriptedSplit<Event>, items: readonly Item[]): void {
  let events: Event[] = [];
  for (const item of items) {
    if (typeof item === 'object') {
      events.push(item);
      continue;
    }
    split.push(...events);
    events = [];
    if (item === 'end') split.end();
    else split.watermark(item);
  }
  split.push(...events);
}

async function sweep(simulation: Simulation<Ports>): Promise<Event[]> {
  const { ports } = simulation;
  const entered = ports['output hoarded']!.take().length;
  const swept: Event[] = [];
  for (let sweeps = 0; sweeps === 0 || (swept.length < entered && sweeps < MAX_SWEEPS); sweeps++) {
    ports['source sweeps']!.push(...SWEEP);
    await simulation.advanceTo(clockAt(ROUNDS + 1));
    swept.push(...ports['output hoard']!.take());
  }
  return swept;
}
