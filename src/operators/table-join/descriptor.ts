import { generate, property, quote } from '../../base/generate.js';
import { isScalar } from '../../data/stored/key.js';
import type { OperatorType } from '../../plan/descriptor.js';
import { inputIdsOf, LEFT, type OperatorStep, RIGHT, type Route, type StatelessStep } from '../../plan/logical.js';
import type { TableChange, TableStep } from '../table/step.js';
import { PairsOperator } from './pairs.js';
import {
  describeSides,
  type JoinedSide,
  type JoinResult,
  type JoinSpec,
  keyText,
  NO_JOIN_KEY,
  type PairsStep,
  resultMakerOf,
  type SideChange,
} from './step.js';

const PAIRS: OperatorType<PairsStep> = {
  name: 'table join',
  kind: 'join',
  describe: (step) => ({
    schema: {
      settings: { sides: step.spec.sides },
      description: describeSides(step.spec.sides),
      builtFrom: inputIdsOf(step.partOf!),
    },
    create: (context) => new PairsOperator(step, context),
    partitioning: { unwrap: (record) => (record as SideChange)['#row'] },
    state: { droppedOnRebuild: /(?:left|right) rows$/ },
    // Skipping a change would leave the results of the old row for ever.
    afterThrow: 'own',
  }),
};

/** Returns the step that pairs the rows, and then the table of results. */
export function loweredJoin(declared: TableStep, spec: JoinSpec): OperatorStep[] {
  const { id, inputs } = declared;
  const through = (side: number, fn: (change: TableChange) => unknown[]): Route => {
    const step: StatelessStep = { kind: 'flatMap', name: id, fn: fn as StatelessStep['fn'], isInternal: true };
    return { ...inputs[side]!, through: [step] };
  };
  const pairs: PairsStep = {
    ...{ kind: 'keyed', type: PAIRS, id: `${id} #pairs`, partOf: declared, spec },
    inputs: spec.sides.map((side, i) => through(i, sideChangesOf(side))),
    key: spec.sides[LEFT].on,
    rightKey: spec.sides[RIGHT].on,
  };
  const unpaired = spec.sides.flatMap(({ isOuter }, side) =>
    isOuter ? [{ ...through(side, unpairedOf(spec, side)), side: LEFT }] : [],
  );
  return [pairs, { ...declared, partOf: declared, inputs: [{ from: pairs, through: [], side: LEFT }, ...unpaired] }];
}

function hasJoinKeyOf({ on }: JoinedSide): (row: unknown) => boolean {
  return generate(
    {},
    `return (row) => row !== undefined && ${on.map((field) => `row[${quote(field)}] != null`).join(' && ')};`,
  );
}

/** A row whose join key stays gives one record. An old row without a valid join key was in no pair. */
function sideChangesOf(side: JoinedSide): (change: TableChange) => SideChange[] {
  const values = (names: readonly string[], row: string): string[] => names.map((field) => `${row}[${quote(field)}]`);
  const id = side.key.length === 1 ? values(side.key, 'row')[0] : `keyText([${values(side.key, 'row')}])`;
  const fields = side.on.map((field) => `${property(field)}: row[${quote(field)}]`);
  const [old, now] = [values(side.on, 'before'), values(side.on, 'after')];
  return generate(
    { keyText, isScalar, hasJoinKey: hasJoinKeyOf(side) },
    `const change = (row, isThere) => ({ ${fields}, '#id': ${id}, '#row': isThere ? row : undefined });
    return ({ before, after }) => {
      const leaves = before !== undefined && ${old.map((value) => `isScalar(${value})`).join(' && ')};
      if (!hasJoinKey(after)) return leaves ? [change(before, false)] : [];
      return !leaves || (${old.map((value, i) => `${value} === ${now[i]}`).join(' && ')}) ? [change(after, true)] : [change(before, false), change(after, true)];
    };`,
  );
}

function unpairedOf(spec: JoinSpec, side: number): (change: TableChange) => JoinResult[] {
  const [resultOf, hasJoinKey] = [resultMakerOf(spec), hasJoinKeyOf(spec.sides[side]!)];
  return ({ before, after }) => {
    const isThere = after !== undefined && !hasJoinKey(after);
    if (!isThere && (before === undefined || hasJoinKey(before))) return [];
    const [left, right] = side === LEFT ? [after ?? before, undefined] : [undefined, after ?? before];
    return [{ ...resultOf(NO_JOIN_KEY, left, right, false), '#unpaired': isThere ? { left, right } : undefined }];
  };
}
