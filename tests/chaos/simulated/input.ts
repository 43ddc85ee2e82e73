import type { Dice } from './dice.js';
import { type Event, keyOf } from './event.js';
import type { Graph, SourceNode } from './graph.js';
import { RULE_KEYS } from './steps/lookup.js';
import { ROUND_SPAN_MS, ROUNDS } from './timeline.js';

/** A record, a watermark, or the end of its split. */
export type Item = Event | number | 'end';

export interface Push {
  readonly source: string;
  readonly split: string;
  readonly items: readonly Item[];
}

export interface Round {
  /** Changes to the broadcast table, if the job has one. */
  readonly rules: readonly Event[];
  readonly pushes: readonly Push[];
}

export const splitsOf = ({ splits }: SourceNode): string[] => Array.from({ length: splits }, (_, i) => `split${i}`);

export function drawRounds(dice: Dice, graph: Graph): Round[] {
  const ended = new Set<string>();
  let start = 10_000;
  const needsLastWatermark = graph.steps.some((step) => step.needsLastWatermark);
  return Array.from({ length: ROUNDS }, (_, round) => {
    // After a long gap, one record closes every window and expires all state.
    start += dice.pick([1, 1, 4]) * ROUND_SPAN_MS;
    const pushes = graph.sources.flatMap((source, sourceIndex) =>
      splitsOf(source).flatMap((split, index): Push[] => {
        if (ended.has(source.id + split)) return [];
        // A silent split holds the watermark back, which jumps when it speaks again.
        const items = dice.oneIn(10) ? [] : drawItems(dice, { source, index, start, keys: graph.keys });
        // The first split stays open, or the job would end before its last round.
        const ends = sourceIndex + index > 0 && dice.oneIn(10);
        // It is ahead of every record, so the splits that end together stand at the same time.
        if (needsLastWatermark && (ends || round === ROUNDS - 1)) items.push(start + ROUND_SPAN_MS);
        if (ends) {
          ended.add(source.id + split);
          items.push('end');
        }
        return [{ source: source.id, split, items }];
      }),
    );
    const rules = Array.from({ length: round === 0 || dice.oneIn(3) ? 20 : 0 }, () => ({
      key: keyOf(dice.below(RULE_KEYS)),
      at: 0,
      value: dice.below(2 ** 30),
    }));
    return { rules, pushes };
  });
}

interface Stretch {
  readonly source: SourceNode;
  /** Which of its splits. */
  readonly index: number;
  readonly start: number;
  readonly keys: number;
}

function drawItems(dice: Dice, { source, index, start, keys }: Stretch): Item[] {
  const { splits, disorderMs, traits } = source;
  const jitterMs = disorderMs === 'any' ? 200 : disorderMs;
  const count = Math.ceil(traits.size / splits / ROUNDS);
  const evenBelow = (limit: number): number => 2 * dice.below(Math.ceil(limit / 2));
  const items: Item[] = [];
  for (let i = 0; i < count; i++) {
    const front = start + 2 * Math.floor((i * ROUND_SPAN_MS) / count / 2) + 1;
    const isTardy = traits.time === 'tardy' && dice.oneIn(8);
    const at = front - evenBelow(isTardy ? 1500 : jitterMs + 1);
    const key = Math.min(dice.below(keys), dice.below(keys));
    // A key's records have an order only if they are all in one split.
    const ownKey = traits.order === 'key' ? key - (key % splits) + index : key;
    items.push({ key: keyOf(ownKey), at: dice.oneIn(200) ? Number.NaN : at, value: dice.below(2 ** 30) });
    if (disorderMs === 'any' && dice.oneIn(Math.ceil(count / 2))) items.push(front - jitterMs - 1);
  }
  return items;
}
