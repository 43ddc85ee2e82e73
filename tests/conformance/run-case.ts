import { job, type Reject, type Source, type SourceStream } from 'millrace';
import { simulate } from 'millrace/testing';
import type { Case, Element, Operator, Row, Side, Watermark } from './case.js';
import { resultsOf } from './operators.js';
import { NOW, workersAt } from './simulation.js';

/** The simulation replaces it with a script. */
const SCRIPTED: Source<Element> = { splits: () => [], read: () => [] };

const caseJob = job(import.meta.url, (flow, operator: Operator) => {
  const inputs: Partial<Record<Side, SourceStream<Element>>> = {};
  const input = (side: Side): SourceStream<Element> => {
    inputs[side] = flow.from(side, SCRIPTED, { time: 'ts', disorder: 'any' });
    return inputs[side];
  };
  const results = resultsOf(operator, input('left'), () => input('right'));
  return { ...(inputs as Required<typeof inputs>), results, rejects: flow.rejects };
});

/** The rows that each step of the case gives. With `restores`, the job crashes and is restored after each. */
export async function runCase(
  { operator, input }: Case,
  options: { restores: boolean; seed: number },
): Promise<Row[][]> {
  const { restores, seed } = options;
  const simulation = simulate(caseJob, { now: NOW, workers: workersAt(seed, 0), seed, params: operator });
  const { ports } = simulation;
  const outputs: Row[][] = [];
  for (const step of input) {
    const port = ports[step.side ?? 'left'];
    if ('watermark' in step) port.watermark(timeOf(step));
    else port.push(step);
    await simulation.advanceTo(NOW);
    if (restores) {
      await simulation.crash({ workers: workersAt(seed, outputs.length + 1) });
      // Whatever a restore repeats or fires by mistake belongs to this step, even if it is the last.
      if (outputs.length === input.length - 1) await simulation.advanceTo(NOW);
    }
    outputs.push([...ports.results.take(), ...ports.rejects.take().flatMap((reject) => lateRows(operator, reject))]);
  }
  return outputs;
}

function timeOf({ watermark }: Watermark): number {
  if (typeof watermark === 'number') return watermark;
  return watermark === 'max' ? Infinity : -Infinity;
}

function lateRows(operator: Operator, { reason, message, record }: Reject): Row[] {
  if (reason !== 'late') throw new Error(`An element was rejected: ${message}`);
  if (!('lateOutput' in operator && operator.lateOutput)) return [];
  const { key, side, value, ts } = record as Element;
  return [{ key, late: true, ...(operator.type === 'intervalJoin' && { side }), value, ts }];
}
