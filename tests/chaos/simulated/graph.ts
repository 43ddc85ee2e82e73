import type { Dice } from './dice.js';
import type { Keeping, Node, Step, StepKind } from './step.js';
import { mapAsync } from './steps/async.js';
import { arrivalChain, eventChain } from './steps/chain.js';
import { first } from './steps/first.js';
import { join } from './steps/join.js';
import { lookup } from './steps/lookup.js';
import { pattern } from './steps/pattern.js';
import { retime } from './steps/retime.js';
import { filter, flatMap, rekey, union } from './steps/stateless.js';
import { finalRows, tableChanges, tableJoin, tableLookup, tableRows, thinnedChanges } from './steps/table.js';
import { buckets, numbering, wallTimers } from './steps/tally.js';
import { recordWindow, timeWindow } from './steps/window.js';

export interface SourceNode extends Node {
  /** A block source is parsed by all workers. Any other is scripted by the simulation. */
  readonly isBlocks: boolean;
  readonly splits: number;
  /** Its time is assigned by a `withTime` after a map. */
  readonly isTimedLater: boolean;
  /** With `'any'`, only scripted watermarks move time, and they jump. */
  readonly disorderMs: number | 'any';
}

export interface StepNode extends Node, Step {}

export interface Graph {
  readonly keys: number;
  readonly sources: readonly SourceNode[];
  /** Each comes after its inputs. */
  readonly steps: readonly StepNode[];
  readonly outputs: readonly Node[];
  /** The stream that a step without keys holds back in its lists. */
  readonly hoarded: Node | undefined;
}

/** A kind that is named twice is drawn twice as often. */
const KINDS: readonly StepKind[] = [
  ...[rekey, rekey, filter, flatMap, union, union, mapAsync, mapAsync, join, join, join],
  ...[arrivalChain, arrivalChain, arrivalChain, eventChain, eventChain, buckets, numbering, wallTimers, lookup],
  ...[timeWindow, timeWindow, timeWindow, timeWindow, timeWindow, recordWindow, first, pattern],
  ...[tableChanges, tableChanges, tableRows, tableLookup, tableLookup, tableLookup],
  ...[tableRows, tableJoin, thinnedChanges, thinnedChanges, finalRows, retime, timeWindow, join],
];

/** A job with no other state can go on from its kept tables alone, so chaos also takes its checkpoints away. */
const KEPT_KINDS: readonly StepKind[] = [rekey, filter, union, mapAsync, tableChanges, tableChanges, tableChanges];

/** No stream has more than about this many times the records of the input. */
const MAX_GROWTH = 3;

export function drawGraph(dice: Dice, keeping: Keeping): Graph {
  const keys = dice.pick([3, 20, 20, 150]);
  const isAllKept = keeping === 'all state';
  const sourceCount = dice.pick([1, 1, 2, 2, 3]);
  const records = dice.oneIn(25) ? 2000 : dice.pick([200, 200, 300, 400]);
  const sources = Array.from({ length: sourceCount }, (_, i) =>
    drawSource(dice, `in${i}`, records / sourceCount, isAllKept),
  );
  const steps: StepNode[] = [];
  const leaves = (): Node[] =>
    [...sources, ...steps].filter((node) => !steps.some(({ inputs }) => inputs.includes(node)));
  const drawNode = (): Node => dice.pick(dice.oneIn(4) ? [...sources, ...steps] : leaves());
  const kinds = (): readonly StepKind[] => (!isAllKept ? KINDS : steps.length === 0 ? [tableChanges] : KEPT_KINDS);

  for (const count = 2 + dice.below(6); steps.length < count; ) {
    const step = dice.pick(kinds())({
      dice,
      keys,
      keeping,
      input: drawNode(),
      other: dice.pick([...sources, ...steps]),
    });
    if (step !== undefined && step.traits.size <= MAX_GROWTH * records) steps.push({ ...step, id: `s${steps.length}` });
  }
  const outputs = [...new Set([...leaves(), dice.pick(steps)])];
  const prompt = [...sources, ...steps].filter(({ traits }) => traits.isPrompt);
  return { keys, sources, steps, outputs, hoarded: dice.oneIn(8) ? dice.pick(prompt) : undefined };
}

/**
 * Only a block source has an exact watermark. A lone scripted split has not: its receivers also wait to hear from the
 * workers that have no split.
 */
function drawSource(dice: Dice, id: string, records: number, needsOrder: boolean): SourceNode {
  const isBlocks = dice.oneIn(3);
  const splits = dice.pick(isBlocks ? [1, 1, 1, 3] : [1, 2, 3, 5]);
  return {
    id,
    isBlocks,
    splits,
    isTimedLater: dice.oneIn(5),
    disorderMs: dice.pick([0, 7, 100, 'any']),
    traits: {
      order: splits === 1 ? 'all' : dice.pick(['key', needsOrder ? 'key' : 'none']),
      time: dice.oneIn(4) ? 'tardy' : 'punctual',
      hasExactWatermark: isBlocks && splits === 1,
      directFrom: id,
      isPrompt: true,
      hasBursts: false,
      size: Math.round(records),
    },
  };
}
