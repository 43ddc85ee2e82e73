import type { Graph, StepNode } from './graph.js';
import type { Committed } from './run.js';
import type { Scenario } from './scenario.js';
import type { Node } from './step.js';

const STATELESS = ['map', 'filter', 'flatMap', 'union'];

const stepOf = (graph: Graph, node: Node): StepNode | undefined => graph.steps.find(({ id }) => id === node.id);

function lineageOf(graph: Graph, node: Node): Node[] {
  return [node, ...(stepOf(graph, node)?.inputs.flatMap((input) => lineageOf(graph, input)) ?? [])];
}

function isDiamond(graph: Graph, { inputs: [a, b] }: StepNode): boolean {
  return b !== undefined && a !== b && lineageOf(graph, a!).some((node) => lineageOf(graph, b).includes(node));
}

function statefulDepthOf(graph: Graph, node: Node): number {
  const step = stepOf(graph, node);
  if (step === undefined) return 0;
  return (
    Number(!STATELESS.includes(step.kind)) + Math.max(...step.inputs.map((input) => statefulDepthOf(graph, input)))
  );
}

/** What a scenario covers. A step counts only if it leads to an output that had records. */
export function featuresOf({ graph, chaotic }: Scenario, committed: Committed): Set<string> {
  const recordsOf = (id: string) => [...committed].flatMap(([name, all]) => (name.startsWith(`${id} `) ? all : []));
  const shown = graph.outputs.filter(({ id }) => recordsOf(id).length > 0).flatMap((node) => lineageOf(graph, node));
  const steps = graph.steps.filter((step) => shown.includes(step));
  const features = [
    ...steps.flatMap((step) => [step.kind, ...step.features, isDiamond(graph, step) && 'diamond']),
    ...graph.sources.flatMap(({ isBlocks, splits, disorderMs, isTimedLater }) => [
      isBlocks ? 'source: blocks' : 'source: scripted',
      isTimedLater && 'source: withTime',
      splits > 1 && 'source: several splits',
      disorderMs === 'any' && 'source: watermarks that jump',
    ]),
    graph.sources.length > 1 && 'several sources',
    graph.hoarded !== undefined && 'process without keys, with a list',
    steps.some((step) => statefulDepthOf(graph, step) >= 3) && 'three stateful steps in a row',
    recordsOf('rejects').some(({ key }) => key.includes('is late')) && 'late records in flow.rejects',
    `alignment: ${chaotic.alignment}`,
    `memory: ${chaotic.memory}`,
  ];
  return new Set(features.filter((feature) => feature !== false));
}
