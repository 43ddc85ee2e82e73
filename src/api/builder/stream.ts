import { MillraceError, show } from '../../base/errors.js';
import { HOST_OUTPUT } from '../../connectors/host/output.js';
import type { Sink } from '../../contracts/connector.js';
import { LEFT, type LogicalStep, type Route, type StatelessStep } from '../../plan/logical.js';
import type { AsyncBatchOptions } from '../async.js';
import type { SourceOptions } from '../stream.js';
import { asyncStep } from './async.js';
import type { Draft } from './draft.js';
import { KeyedBuilder } from './keyed.js';
import { checkKeys, computedFieldsOf } from './keys.js';
import { withUsage } from './usage.js';
import type { WindowedBuilder } from './windowed.js';
import { withTime } from './with-time.js';

const GUARANTEES: readonly Sink<unknown>['guarantee'][] = ['exactly-once', 'idempotent', 'at-least-once'];

export class OutputHandle {
  readonly #step: LogicalStep;

  constructor(step: LogicalStep) {
    this.#step = step;
  }

  static stepOf(output: OutputHandle): LogicalStep {
    return output.#step;
  }
}

export class StreamBuilder {
  readonly #draft: Draft;
  readonly #routes: readonly Route[];

  private constructor(draft: Draft, routes: readonly Route[]) {
    this.#draft = draft;
    this.#routes = routes;
  }

  static after(draft: Draft, step: LogicalStep, output?: string): StreamBuilder {
    return new StreamBuilder(draft, [{ from: step, through: [], side: LEFT, ...(output && { output }) }]);
  }

  /** Adds a map of the engine's own, which leaves its record as it is. */
  static mapped(stream: StreamBuilder, name: string, fn: StatelessStep['fn']): StreamBuilder {
    return stream.#extended({ kind: 'map', name, fn, isInternal: true });
  }

  /** As `mapped`, for a step of any kind. */
  static through(stream: StreamBuilder, step: StatelessStep): StreamBuilder {
    return stream.#extended({ ...step, isInternal: true });
  }

  static draftOf(stream: StreamBuilder): Draft {
    return stream.#draft;
  }

  /** Returns the stream's source step, if the stream comes straight from one. */
  static sourceOf(stream: StreamBuilder): LogicalStep | undefined {
    const [route, other] = stream.#routes;
    return other === undefined && route!.through.length === 0 && route!.from.kind === 'source'
      ? route!.from
      : undefined;
  }

  static routesOf(stream: StreamBuilder): readonly Route[] {
    return stream.#routes;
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

  mapAsync(id: string, fn: unknown, options: AsyncBatchOptions): StreamBuilder {
    return this.#async('mapAsync', id, fn, options);
  }

  mapAsyncBatch(id: string, fn: unknown, options: AsyncBatchOptions): StreamBuilder {
    return this.#async('mapAsyncBatch', id, fn, options);
  }

  union(other: unknown): StreamBuilder {
    if (!(other instanceof StreamBuilder) || other.#draft !== this.#draft) {
      throw new MillraceError(
        `The argument of union is ${show(other)}. Give it a stream of this job, before any keyBy.`,
      );
    }
    return new StreamBuilder(this.#draft, [...this.#routes, ...other.#routes]);
  }

  withTime(options: SourceOptions<never>): StreamBuilder {
    return new StreamBuilder(this.#draft, withTime(this.#draft, this.#routes, options));
  }

  keyBy(...fields: unknown[]): KeyedBuilder {
    const keys = checkKeys('keyBy', fields);
    const compute = computedFieldsOf(keys);
    const stream = compute
      ? this.#extended({ kind: 'map', name: `keyBy, after ${this.#routes[0]!.from.id}`, fn: compute })
      : this;
    return stream.#keyed(keys.map(([name]) => name));
  }

  window(window: unknown, options?: object): WindowedBuilder {
    return this.#keyed([]).window(window, options);
  }

  process(id: string, spec: object): StreamBuilder {
    return this.#keyed([]).process(id, spec);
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

  output(id: string): OutputHandle {
    const inputs = this.#routes;
    return new OutputHandle(
      this.#draft.add(id, (id) => ({ kind: 'sink', id, inputs, sink: HOST_OUTPUT, isOutput: true })),
    );
  }

  #async(method: 'mapAsync' | 'mapAsyncBatch', id: string, fn: unknown, options: AsyncBatchOptions): StreamBuilder {
    const step = this.#draft.add(id, (id) => asyncStep(method, { id, inputs: this.#routes }, fn, options));
    return StreamBuilder.after(this.#draft, step);
  }

  #keyed(key: readonly string[]): KeyedBuilder {
    return new KeyedBuilder(this.#draft, { inputs: this.#routes, key });
  }

  #through(kind: StatelessStep['kind'], fn: unknown): StreamBuilder {
    return this.#extended(this.#draft.stateless(kind, fn, this.#routes[0]!.from));
  }

  #extended(step: StatelessStep): StreamBuilder {
    return new StreamBuilder(
      this.#draft,
      this.#routes.map((route) => ({ ...route, through: [...route.through, step] })),
    );
  }
}

withUsage(StreamBuilder.prototype, 'stream');
