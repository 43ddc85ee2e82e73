import { copyValue } from '../../data/rows/copy.js';
import type { Key } from '../../data/stored/key.js';
import { LEFT, RIGHT } from '../../plan/logical.js';
import type { Operator, OperatorContext } from '../../plan/operator.js';
import { KeyedMapState } from '../../state/collections/map-state.js';
import { Clocked } from '../shared/clocked.js';
import { type JoinResult, type PairsStep, type ResultMaker, resultMakerOf, type SideChange } from './step.js';

/** The names of the maps that hold each side's rows. They are a stored format. */
export const SIDE_SLOTS = ['left rows', 'right rows'] as const;

/** Keeps the rows of both tables by their join key, and emits what each change does to the results. */
export class PairsOperator extends Clocked implements Operator {
  private readonly sides: KeyedMapState[];
  /** Where the left table's key is that of the results, a new result takes the place of the old one. */
  private readonly hasLeftKey: boolean;
  private readonly resultOf: ResultMaker;
  private readonly tryResult: (pair: unknown) => JoinResult | undefined;

  constructor(
    private readonly step: PairsStep,
    context: OperatorContext,
  ) {
    super(context, false);
    this.sides = SIDE_SLOTS.map(
      (name) => new KeyedMapState(context.state, name, context.keys, undefined, this.event.cleaner),
    );
    this.hasLeftKey = step.partOf!.key === step.spec.sides[LEFT].key;
    this.resultOf = resultMakerOf(step.spec);
    this.tryResult = context.throws.attempted((pair) => {
      const { left, right } = pair as { left: unknown; right: unknown };
      return this.resultOf(context.keys.key.hash, left, right, true);
    });
  }

  prepare(hashes: Int32Array, count: number): void {
    for (const { table } of this.sides) table.warm(hashes, count);
  }

  onRecord(record: unknown, key: Key, side: number): void {
    const { '#id': id, '#row': row } = record as SideChange;
    const own = this.sides[side]!;
    const others = this.sides[1 - side]!;
    const { sides } = this.step.spec;
    own.reset();
    others.reset();
    const subject = row ?? own.get(id);
    if (subject === undefined) return;
    const wasEmpty = sides[1 - side]!.isOuter && isEmpty(own);
    if (row === undefined) own.delete(id);
    else own.set(id, row);
    const flips = sides[1 - side]!.isOuter && (wasEmpty || (row === undefined && isEmpty(own)));
    const isThere = row !== undefined;
    const replaces = flips && side === RIGHT && this.hasLeftKey;
    let hasPartner = false;
    for (const { 1: other } of others) {
      hasPartner = true;
      if (flips && isThere && !replaces) this.emit(key, side, undefined, other, false);
      if (isThere || !replaces) this.emit(key, side, subject, other, isThere);
      if (flips && !isThere) this.emit(key, side, undefined, other, true);
    }
    if (!hasPartner && sides[side]!.isOuter) this.emit(key, side, subject, undefined, isThere);
  }

  /** A pair whose function is rejected for throwing has no result. */
  private emit({ hash }: Key, side: number, own: unknown, other: unknown, isThere: boolean): void {
    const left = side === LEFT ? own : other;
    const right = side === LEFT ? other : own;
    const result = isThere ? this.tryResult({ left: copyValue(left), right: copyValue(right) }) : undefined;
    this.context.emit(result ?? this.resultOf(hash, left, right, false));
  }
}

function isEmpty(map: KeyedMapState): boolean {
  for (const _ of map) return false;
  return true;
}
