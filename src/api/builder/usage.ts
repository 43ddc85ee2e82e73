/** Checks calls of the builder's methods at run time, for programs that no type checker has seen. */
import { MillraceError } from '../../base/errors.js';

interface Stage {
  readonly name: string;
  /** The parameters of each method, as the manual names them. */
  readonly methods: Readonly<Record<string, string>>;
  /** The advice that is shown when a method of another stage is called. */
  readonly advice: string;
}

const STAGES = {
  flow: {
    name: 'The flow',
    methods: {
      from: 'id, source, options?',
      input: 'id, options?',
      rename: 'former, id',
      counter: 'name, help?',
      gauge: 'name, help?',
    },
    advice: 'Begin with flow.from(id, source), and go on from what that returns.',
  },
  stream: {
    name: 'A stream',
    methods: {
      ...{ map: 'fn', filter: 'fn', flatMap: 'fn', mapAsync: 'id, fn, options', mapAsyncBatch: 'id, fn, options' },
      ...{ union: 'other', withTime: 'options', keyBy: '...fields', window: 'window, options?', process: 'id, spec' },
      ...{ to: 'id, sink', output: 'id' },
    },
    advice: 'Aggregates, tables and joins come after keyBy or window. To print records, end it with to(id, stdout()).',
  },
  keyed: {
    name: 'A keyed stream',
    methods: {
      ...{ window: 'window, options?', process: 'id, spec', lookup: 'id, table, fn, options?' },
      ...{ latest: 'id, options?', patch: 'id, options?', aggregate: 'id, columns, options?' },
      ...{ join: 'id, right, options, fn', leftJoin: 'id, right, options, fn', intervalJoin: 'id, right, bounds, fn' },
      ...{ windowJoin: 'id, right, window, fn, options?', coGroup: 'id, right, window, fn, options?' },
      match: 'id, pattern, options?',
    },
    advice: 'Call one of those first, or move this call before keyBy.',
  },
  windowed: {
    name: 'A window',
    methods: { aggregate: 'id, columns, finish?', reduce: 'id, fn, finish?', process: 'id, fn', first: 'id, options?' },
    advice: 'Say first what it computes, such as aggregate(id, { orders: count() }).',
  },
  table: {
    name: 'A table',
    methods: {
      changes: '',
      finalRows: '',
      to: 'id, sink',
      thin: 'id, every, options?',
      groupBy: '...fields',
      window: 'window, options',
      join: 'id, right, options, fn',
    },
    advice: 'For a stream of its rows as they are written, call changes() first.',
  },
  groups: {
    name: 'What groupBy returns',
    methods: { aggregate: 'id, columns, options?', window: 'window, options' },
    advice: 'Call one of those first.',
  },
  windowedGroups: {
    name: "A table's window",
    methods: { aggregate: 'id, columns, options?' },
    advice: 'Call that first.',
  },
  thinned: {
    name: 'What thin returns',
    methods: { changes: '', to: 'id, sink' },
    advice: 'Call this on the table itself.',
  },
} satisfies Record<string, Stage>;

/** The methods that users of arrays, Node's streams or Flink are likely to try. */
const FOREIGN_METHODS = ['forEach', 'pipe', 'print', 'sink', 'count', 'sum'];
const ALL_METHODS = new Set([
  ...Object.values(STAGES).flatMap(({ methods }) => Object.keys(methods)),
  ...FOREIGN_METHODS,
]);

type Method = (this: unknown, ...args: unknown[]) => unknown;

/** Makes `builder`'s methods check the number and order of their arguments. Methods of other stages throw advice. */
export function withUsage<Builder extends object>(builder: Builder, stage: keyof typeof STAGES): Builder {
  const { name, methods, advice }: Stage = STAGES[stage];
  for (const method of ALL_METHODS) {
    const parameters = methods[method];
    const call = (builder as Record<string, Method>)[method];
    const value: Method = function (...args) {
      if (parameters === undefined) {
        throw new MillraceError(`${name} has no ${method}, only ${Object.keys(methods).join(', ')}. ${advice}`);
      }
      const problem = misuseOf(method, parameters.match(/[.\w]+/g) ?? [], args);
      if (problem === undefined) return call!.apply(this, args);
      const step = parameters.startsWith('id') && typeof args[0] === 'string' ? args[0] : undefined;
      throw new MillraceError(`${problem} Call it as ${method}(${parameters}).`, { step });
    };
    Object.defineProperty(builder, method, { value });
  }
  return builder;
}

/** No argument is shown, as a connector may hold a password. */
function misuseOf(method: string, parameters: readonly string[], args: readonly unknown[]): string | undefined {
  if (parameters[0] === '...fields') return undefined;
  if (parameters[0] === 'id' && typeof args[0] !== 'string') {
    return `The first argument of ${method} is its id: a name of your choice, such as 'orders'.`;
  }
  if (args.slice(parameters.length).some((extra) => extra !== undefined)) {
    return `${method} was given too many arguments.`;
  }
  const isFunction = args.map((argument) => typeof argument === 'function');
  if (parameters.includes('fn') && !isFunction[parameters.indexOf('fn')] && isFunction.includes(true)) {
    return `The function of ${method} is in the wrong place.`;
  }
  return undefined;
}
