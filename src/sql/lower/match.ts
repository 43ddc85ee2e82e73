/** Lowers MATCH_RECOGNIZE to the engine's patterns. Each variable is a stage, and every row must follow the last at once. */
import { listState, timer } from '../../api/state.js';
import { PATTERN } from '../../operators/pattern/descriptor.js';
import {
  DEFAULT_MAX_ATTEMPTS,
  type PatternStep,
  type Skip,
  type Stage,
  type Taken,
} from '../../operators/pattern/step.js';
import { accumulatorOf } from '../aggregates/accumulators.js';
import { isGreedy } from '../bind/match.js';
import { unsupported } from '../errors.js';
import { FunctionCode } from '../expressions/code.js';
import { rowComparatorOf } from '../expressions/order.js';
import { columnsIn, hasColumn } from '../expressions/tools.js';
import { expressionsOf, type Match, type Navigation, type OfMatch } from '../plan/relations.js';
import { timeOf } from '../plan/traits.js';
import type { Row } from '../types.js';
import { valueOfKey } from './keys.js';
import { fieldIn, getterOf, Layout, objectOf } from './layout.js';
import type { Lowering, Rows } from './lowering.js';
import { addStep, keyed, type Records } from './steps.js';

/** `tested` is the row that a condition is asked about. It counts as the last of its variable. */
type Navigator = (taken: Taken, tested: Row | undefined) => unknown;

export function lowerMatch(rel: Match, lowering: Lowering): Rows {
  const { input, pattern, partitionBy } = rel;
  const [first, ...ties] = rel.orderBy;
  if (timeOf(input, first!.value)!.clock === 'wall')
    unsupported(rel.at, 'MATCH_RECOGNIZE in processing time', 'Order by a column with a WATERMARK.');
  const read = columnsIn(expressionsOf({ ...rel, partitionBy: [], orderBy: [] }));
  const layout = new Layout(lowering.needs.of(input).filter((column) => hasColumn(read, column)));
  const key = layout.addKey(partitionBy);
  const tieFields = ties.map(({ value }) => layout.add(value));
  const variables = pattern.map(({ variable }) => variable.name);
  const codeOf = ({ value, navigations }: OfMatch, code: FunctionCode, stage: number): string =>
    code.of(value, (column) => {
      const navigation = navigations.find(({ call }) => call.column.id === column.id);
      return navigation === undefined
        ? layout.read('row', column, code)
        : `${code.bind(navigatorOf(navigation, variables, stage, layout))}(taken, row)`;
    });

  const stages = pattern.map((term, i): Stage => {
    const code = new FunctionCode();
    return {
      ...{ name: term.variable.name, contiguity: 'next', repeats: 'next', notNext: [], notFollowedBy: [] },
      ...{
        min: Math.max(term.min, 1),
        max: term.max,
        isOptional: term.min === 0,
        isGreedy: isGreedy(term),
        isGreedyWhenFull: true,
        isReluctant: term.isReluctant,
      },
      where: code.compile(
        'row, taken',
        `return ${term.condition === undefined ? true : codeOf(term.condition, code, i)} === true;`,
      ),
    };
  });
  const code = new FunctionCode();
  const output = new Layout();
  const measures = rel.measures.filter(({ column }) => hasColumn(lowering.needs.of(rel), column));
  const results = [
    ...partitionBy.map((column, i) => [output.add(column), valueOfKey(fieldIn('key', key[i]!), column, code)] as const),
    ...measures.map((measure) => [output.add(measure.column), codeOf(measure, code, -1)] as const),
  ];

  let records = lowering.project(input, layout.fields, { time: first!.value });
  if (ties.length > 0) records = withTiesSorted(records, lowering.idFor('ties'), key, rowComparatorOf(ties, tieFields));
  const stream = addStep<PatternStep>(
    {
      ...{
        type: PATTERN,
        id: lowering.idFor('match'),
        key,
        stages,
        skip: skipOf(rel, variables),
        terms: String(layout),
      },
      ...{ withinMs: rel.withinMs ?? Infinity, emitsTimeouts: false, maxAttempts: DEFAULT_MAX_ATTEMPTS },
      result: code.compile('taken, key', `const row = undefined; return ${objectOf(results)};`),
    },
    records,
  );
  const times = measures.filter(({ isTime }) => isTime).map(({ column }) => output.add(column));
  if (times.length === 0) return { stream, read: output.read };
  const timed = stream.process(lowering.idFor('match-time'), {
    onRecord(row, { time }, emit: (row: Row) => void) {
      for (const name of times) row[name] = time;
      emit(row);
    },
  });
  return { stream: timed, read: output.read };
}

function skipOf({ skip }: Match, variables: readonly string[]): Skip {
  if (skip?.variable)
    return { to: skip.to === 'FIRST' ? 'first' : 'last', stage: variables.indexOf(skip.variable.name) };
  return { to: skip?.to === 'PAST' ? 'pastLast' : 'next' };
}

/** `current` is the stage whose condition is being tested, or -1 in a measure. */
function navigatorOf(
  { variable, call, offset }: Navigation,
  variables: readonly string[],
  current: number,
  layout: Layout,
): Navigator {
  const stages = variable === undefined ? [...variables.keys()] : [variables.indexOf(variable)];
  const hasTested = stages.includes(current);
  const valueIn = getterOf(call.value, layout.read);
  if (offset === undefined) {
    const accumulator = accumulatorOf(call, 'none');
    return (taken, tested) => {
      const values = [...stages.flatMap((stage) => taken.all(stage)), ...(hasTested ? [tested] : [])].map((row) =>
        valueIn(row as Row),
      );
      return accumulator.result(
        values.reduce((state, value) => (value === null ? state : accumulator.add(state, value)), accumulator.init()),
      );
    };
  }
  return (taken, tested) => {
    const count = stages.reduce((sum, stage) => sum + taken.count(stage), Number(hasTested));
    if (offset >= count) return null;
    let index = call.name === 'FIRST' ? offset : count - 1 - offset;
    for (const stage of stages) {
      if (index < taken.count(stage)) return valueIn(taken.at(stage, index) as Row);
      index -= taken.count(stage);
    }
    return valueIn(tested!);
  };
}

/** Puts each key's rows of one time in the order of the further keys of the ORDER BY. */
function withTiesSorted(
  records: Records,
  id: string,
  key: readonly string[],
  compare: (a: Row, b: Row) => number,
): Records {
  return keyed(records, key).process(id, {
    order: 'event',
    state: { rows: listState<Row>(), due: timer() },
    onRecord(row, { state, time }) {
      state.rows.push(row);
      state.due.set(time);
    },
    onTimer(_timer, { state }, emit: (row: Row) => void) {
      for (const row of [...state.rows.items].sort(compare)) emit(row);
      state.rows.clear();
    },
  });
}
