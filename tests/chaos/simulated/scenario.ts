import { Dice } from './dice.js';
import { drawGraph, type Graph } from './graph.js';
import { drawRounds, type Round } from './input.js';
import type { Conditions } from './run.js';
import type { Node } from './step.js';
import { ROUNDS } from './timeline.js';

/** All that a seed decides. */
export interface Scenario {
  readonly graph: Graph;
  readonly rounds: readonly Round[];
  readonly clean: Conditions;
  readonly chaotic: Conditions;
}

export function scenarioOf(seed: number): Scenario {
  const dice = new Dice(seed);
  const graph = drawGraph(dice, seed % 10 === 0 ? 'all state' : seed % 10 === 5 ? 'tables' : 'nothing');
  return {
    graph,
    rounds: drawRounds(dice, graph),
    clean: { seed: -seed, workers: dice.pick([1, 1, 2]) },
    chaotic: {
      seed,
      workers: dice.pick([1, 2, 2, 3, 3, 4]),
      chaos: true,
      alignment: dice.pick(['auto', 'aligned', 'unaligned', 'unaligned']),
      memory: dice.pick(['0.01MB', '0.05MB', '1GB']),
      crashes: Array.from({ length: ROUNDS + 1 }, () => (dice.oneIn(10) ? 1 + dice.below(4) : undefined)),
    },
  };
}

/** The same scenario, whose chaotic run has one or two workers in each process of a cluster. */
export function onCluster(scenario: Scenario, seed: number): Scenario {
  return { ...scenario, chaotic: { ...scenario.chaotic, workersPerSlot: seed % 3 === 0 ? 2 : 1 } };
}

export function describe({ graph, clean, chaotic }: Scenario): string[] {
  const json = JSON.stringify;
  const idsOf = (nodes: readonly Node[]): string => nodes.map(({ id }) => id).join(', ');
  return [
    ...graph.sources.map(
      ({ id, traits: { order, time, size }, ...rest }) => `${id} = source ${json({ ...rest, order, time, size })}`,
    ),
    ...graph.steps.map(({ id, kind, inputs, options }) => `${id} = ${kind} (${idsOf(inputs)}) ${json(options)}`),
    ...(graph.hoarded ? [`hoard = process without keys (${graph.hoarded.id})`] : []),
    `${graph.keys} keys; outputs ${idsOf(graph.outputs)}`,
    `clean ${json(clean)}`,
    `chaotic ${json(chaotic)}`,
  ];
}
