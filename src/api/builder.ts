/** What stands behind the interfaces of `stream.ts`. It checks each step as it is added, and yields the plan. */
import type { Sink } from '../core/connector.js';
import { durationMs } from '../core/duration.js';
import { MillraceError, placed, show } from '../core/errors.js';
import {
  type AggregatorSpec,
  type EventTime,
  hasTime,
  originsOf,
  type Plan,
  type ProcessStep,
  type RejectsStep,
  type Route,
  type SlotSpec,
  type SourceStep,
  type StatelessStep,
  type Step,
  type WindowSpec,
} from '../core/plan.js';
import { AGGREGATOR_KINDS } from './aggregators.js';
import { checkAccessor, checkFunction, checkKind, checkOptions } from './check.js';
import type { SourceOptions } from './stream.js';

const REJECTS_ID = 'flow.rejects';
const GUARANTEES: readonly Sink<unknown>['guarantee'][] = ['exactly-once', 'idempotent', 'at-least-once'];
const WINDOW_FIELDS = ['start', 'end', 'final'];

/** The steps of a job while it is being built. */
export class Draft {
  readonly rejects: RejectsStep = { kind: 'rejects', id: REJECTS_ID };
  private readonly steps: Step[] = [];
  private statelessSteps = 0;

  /** `make` checks the step's arguments, and whatever it throws is said of the step. */
  add(id: unknown, make: (id: string) => Step): Route[] {
    if (Object.isFrozen(this.steps)) throw new MillraceError('Steps can be added only while the job is being built.');
    if (typeof id !== 'string' || id === '') {
      throw new MillraceError(`A step's first argument is its id, such as 'orders', but this one is ${show(id)}.`);
    }
    try {
      if (id === REJECTS_ID || this.steps.some((step) => step.id === id)) {
        throw new MillraceError('Two steps have this id. Checkpoints find state by id, so give each its own.');
      }
      const step = Object.freeze(make(id));
      this.steps.push(step);
      return [{ from: step, through: [] }];
    } catch (error) {
      throw placed(error, { step: id });
    }
  }

  stateless(kind: StatelessStep['kind'], fn: unknown, after: Step): StatelessStep {
    const name = `${kind} #${++this.statelessSteps}, after ${after.id}`;
    return Object.freeze({ kind, name, fn: checkFunction<StatelessStep['fn']>(`The argument of ${kind}`, fn) });
  }

  finish(): Plan {
    const { steps, rejects } = this;
    Object.freeze(steps);
    if (!steps.some((step) => step.kind === 'source')) {
      throw new MillraceError('The job has no source. Begin it with flow.from(id, source).');
    }
    const readers = steps.filter((step) => originsOf(step).has(rejects));
    const feeders = steps.filter((step) => !readers.includes(step));
    return Object.freeze({ steps: Object.freeze(readers.length === 0 ? steps : [...feeders, rejects, ...readers]) });
  }
}

export class FlowBuilder {
  readonly rejects: StreamBuilder;
  readonly #draft: Draft;

  constructor(draft: Draft) {
    this.#draft = draft;
    this.rejects = new StreamBuilder(draft, [{ from: draft.rejects, through: [] }]);
  }

  from(id: string, source: SourceStep['source'], options: SourceOptions<never> = {}): StreamBuilder {
    const routes = this.#draft.add(id, (id) => {
      if (typeof source?.splits !== 'function' || typeof source.read !== 'function') {
        throw new MillraceError(`The source is ${show(source)}. Give it one such as csv(...) or jsonl(...).`);
      }
      return { kind: 'source', id, source, time: eventTime(options) };
    });
    return new StreamBuilder(this.#draft, routes);
  }
}

function eventTime(options: SourceOptions<never>): EventTime | undefined {
  checkOptions('flow.from', options, ['time', 'disorder', 'maxFuture']);
  const { time, disorder, maxFuture } = options;
  if (time === undefined) {
    if (disorder === undefined && maxFuture === undefined) return undefined;
    throw new MillraceError("`disorder` and `maxFuture` need `time`. Name the field that holds it: { time: 'at' }.");
  }
  return {
    of: checkAccessor('`time`', time),
    disorderMs: durationMs('`disorder`', disorder ?? '0ms', 'not negative'),
    maxFutureMs: durationMs('`maxFuture`', maxFuture ?? '1d', 'not negative'),
  };
}

class StreamBuilder {
  readonly #draft: Draft;
  readonly #routes: readonly Route[];

  constructor(draft: Draft, routes: readonly Route[]) {
    this.#draft = draft;
    this.#routes = routes;
  }

  map(fn: unknown): StreamBuilder {
    return this.#through('map', fn);
  }

  filter(fn: unknown): StreamBuilder {
    return this.#through('filter', fn);
  }

  flatMap(fn: unknown): StreamBuilder {
    return this.#through('flatMap', fn);
  }

  union(other: unknown): StreamBuilder {
    if (!(other instanceof StreamBuilder) || other.#draft !== this.#draft) {
      throw new MillraceError(
        `The argument of union is ${show(other)}. Give it a stream of this job, before any keyBy.`,
      );
    }
    return new StreamBuilder(this.#draft, [...this.#routes, ...other.#routes]);
  }

  keyBy(...fields: string[]): KeyedBuilder {
    if (
      fields.length === 0 ||
      fields.some((field) => typeof field !== 'string') ||
      new Set(fields).size < fields.length
    ) {
      throw new MillraceError(
        `keyBy was given ${show(fields)}. Name one or more fields, each once. To key by a computed value, add it with map.`,
      );
    }
    return new KeyedBuilder(this.#draft, this.#routes, fields);
  }

  to(id: string, sink: Sink<unknown>): void {
    this.#draft.add(id, (id) => {
      if (typeof sink?.open !== 'function' || !GUARANTEES.includes(sink.guarantee)) {
        throw new MillraceError(
          `The sink is ${show(sink)}. Give it one such as stdout() or files(dir), or an object with \`open\` and a ` +
            `\`guarantee\` of ${GUARANTEES.join(', ')}.`,
        );
      }
      return { kind: 'sink', id, inputs: this.#routes, sink };
    });
  }

  #through(kind: StatelessStep['kind'], fn: unknown): StreamBuilder {
    const step = this.#draft.stateless(kind, fn, this.#routes[0]!.from);
    const routes = this.#routes.map(({ from, through }) => ({ from, through: [...through, step] }));
    return new StreamBuilder(this.#draft, routes);
  }
}

class KeyedBuilder {
  readonly #draft: Draft;
  readonly #keyed: { readonly inputs: readonly Route[]; readonly key: readonly string[] };

  constructor(draft: Draft, inputs: readonly Route[], key: readonly string[]) {
    this.#draft = draft;
    this.#keyed = { inputs, key };
  }

  process(id: string, spec: Pick<ProcessStep, 'state' | 'onRecord'>): StreamBuilder {
    const routes = this.#draft.add(id, (id) => {
      checkOptions('process', spec, ['state', 'onRecord']);
      const state = { ...spec.state };
      for (const [name, slot] of Object.entries(state)) {
        checkKind<SlotSpec>(`The state ${show(name)}`, slot, ['value'], 'valueState()');
      }
      return { kind: 'process', id, ...this.#keyed, state, onRecord: checkFunction('onRecord', spec.onRecord) };
    });
    return new StreamBuilder(this.#draft, routes);
  }

  window(window: unknown, options: unknown = {}): { aggregate(id: string, columns: object): StreamBuilder } {
    return {
      aggregate: (id, columns) => {
        const routes = this.#draft.add(id, (id) => {
          checkOptions('window', options, []);
          const spec = checkKind<WindowSpec>('The window', window, ['tumbling'], "one such as tumbling('1m')");
          const step: Step = {
            kind: 'window',
            id,
            ...this.#keyed,
            window: spec,
            columns: checkColumns(columns, this.#keyed.key),
          };
          checkTimed(step);
          return step;
        });
        return new StreamBuilder(this.#draft, routes);
      },
    };
  }
}

function checkColumns(columns: object, key: readonly string[]): Record<string, AggregatorSpec> {
  if (typeof columns !== 'object' || columns === null || typeof (columns as AggregatorSpec).kind === 'string') {
    throw new MillraceError(`The aggregates are ${show(columns)}. Name each one: { orders: count() }.`);
  }
  const names = [...WINDOW_FIELDS, ...key, ...Object.keys(columns)];
  const clash = names.find((name, i) => names.indexOf(name) < i);
  if (clash !== undefined) {
    throw new MillraceError(
      `A window's row would have two fields named ${show(clash)}: it holds the key fields, ` +
        `${WINDOW_FIELDS.join(', ')} and the aggregates. Rename one.`,
    );
  }
  for (const [name, column] of Object.entries(columns)) {
    checkKind(`The aggregate ${show(name)}`, column, AGGREGATOR_KINDS, "one such as count() or sum('cents')");
  }
  return { ...columns };
}

function checkTimed(step: Step): void {
  const untimed = [...originsOf(step)].find((origin) => !hasTime(origin));
  if (untimed === undefined) return;
  const advice =
    untimed.kind === 'source' ? ` Name the field that holds it: flow.from(id, source, { time: 'at' }).` : '';
  throw new MillraceError(`A window needs event time, and ${show(untimed.id)} has none.${advice}`);
}
