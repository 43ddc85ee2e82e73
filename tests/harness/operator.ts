/**
 * The operator harness. It plays a script to a small job one input at a time, and checks the output of each input.
 * The script is played once without a restore, and then in several ways that restore from a checkpoint after every
 * input. So whatever an operator forgets to store, or restores wrongly, shows at the input that needs it.
 */
import { describe, expect, test } from 'vitest';
import type { SourceOptions, Stream } from '../../src/index.js';
import { type SimulationOptions, simulate } from '../../src/testing/index.js';
import { inline, scripted } from './simulated.js';

export interface Item {
  readonly key: string;
  readonly at: number;
  readonly value: number;
}

type Side = 'left' | 'right';

export type ScriptInput =
  | { readonly kind: 'record'; readonly side: Side; readonly item: Item }
  | { readonly kind: 'watermark' | 'clock'; readonly time: number }
  | { readonly kind: 'end' };

/** A record of the first source, which is the only one that most cases read. */
export function record(key: string, at: number, value = 0): ScriptInput {
  return { kind: 'record', side: 'left', item: { key, at, value } };
}

/** A record of the second source. */
export function rightRecord(key: string, at: number, value = 0): ScriptInput {
  return { kind: 'record', side: 'right', item: { key, at, value } };
}

/** Moves the watermark of both sources. Nothing else moves it. */
export function watermark(time: number): ScriptInput {
  return { kind: 'watermark', time };
}

/** Moves the wall clock, which starts at 0. */
export function clock(time: number): ScriptInput {
  return { kind: 'clock', time };
}

/** Ends both sources. Every script ends with it. */
export const END: ScriptInput = { kind: 'end' };

export interface OperatorCase {
  readonly name: string;
  /** Returns the results as lines of text. A reject is added to them as, for example, `rejected (late)`. */
  build(left: Stream<Item>, right: Stream<Item>): Stream<string>;
  /** Each input, followed by the lines that it gives, in any order. */
  readonly script: readonly (readonly [input: ScriptInput, ...output: string[]])[];
}

export interface Playback extends Pick<SimulationOptions, 'memory'> {
  /** The job starts on the first number of workers, and each restore takes the next, in a cycle. */
  readonly workers: readonly [number, ...number[]];
  readonly restores?: boolean;
  /** The job also crashes while it handles each input, so that it may handle the input twice. */
  readonly replays?: boolean;
}

/** The cache holds nothing from one batch to the next. */
const TINY = '0.0001MB';

const PLAYBACKS: Record<string, Playback> = {
  'without a restore': { workers: [2] },
  'without a restore, in a tiny cache': { workers: [1], memory: TINY },
  'restored after every input': { workers: [1], restores: true },
  'restored on another number of workers after every input': { workers: [1, 3, 2], restores: true },
  'restored after every input, in a tiny cache': { workers: [2, 1], restores: true, memory: TINY },
  'crashed during every input, and restored after it': { workers: [2, 3, 1], restores: true, replays: true },
};

const SCRIPTED_TIME: SourceOptions<Item> = { time: 'at', disorder: 'any' };

/** Returns, for each input of the script, the sorted lines that were committed after it. */
export async function play({ build, script }: OperatorCase, playback: Playback): Promise<string[][]> {
  const { workers, memory, restores, replays } = playback;
  const job = inline((flow) => {
    const left = flow.from('left', scripted<Item>(), SCRIPTED_TIME);
    const right = flow.from('right', scripted<Item>(), SCRIPTED_TIME);
    return { left, right, lines: build(left, right), rejects: flow.rejects };
  });
  let now = 0;
  let starts = 1;
  const simulation = simulate(job, { now, workers: workers[0], memory });
  const { ports } = simulation;
  const restore = (): Promise<void> => simulation.crash({ workers: workers[starts++ % workers.length] });
  const outputs: string[][] = [];
  for (const [input] of script) {
    if (input.kind === 'record') ports[input.side].push(input.item);
    if (input.kind === 'watermark') for (const source of [ports.left, ports.right]) source.watermark(input.time);
    if (input.kind === 'clock') now = input.time;
    if (replays) await restore();
    // Advancing ends with a checkpoint, so the crash after it restores exactly the state that this input left.
    await (input.kind === 'end' ? simulation.finish() : simulation.advanceTo(now));
    outputs.push([...ports.lines.take(), ...ports.rejects.take().map(({ reason }) => `rejected (${reason})`)].sort());
    if (restores && input.kind !== 'end') await restore();
  }
  return outputs;
}

/** Declares a test for each case in each playback. All are held to the script's lines, and so to each other. */
export function testOperator(cases: readonly OperatorCase[]): void {
  describe.each(cases.map((each) => [each.name, each] as const))('%s', (_, operatorCase) => {
    const { script } = operatorCase;
    test.each(Object.entries(PLAYBACKS))('%s', async (_, playback) => {
      expect(script.at(-1)?.[0]).toBe(END);
      const outputs = await play(operatorCase, playback);
      expect(script.map(([input], i) => ({ input, output: outputs[i] }))).toEqual(
        script.map(([input, ...output]) => ({ input, output: output.sort() })),
      );
    });
  });
}
