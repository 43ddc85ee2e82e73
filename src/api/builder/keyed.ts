import { synchronous } from '../../base/callback.js';
import { checkFunction, checkOptions } from '../../base/check.js';
import { durationMs } from '../../base/duration.js';
import { MillraceError, show } from '../../base/errors.js';
import { tableLinkOf } from '../../contracts/internal/external-table.js';
import { copyValue } from '../../data/rows/copy.js';
import { JOIN } from '../../operators/join/descriptor.js';
import type { JoinStep } from '../../operators/join/step.js';
import type { MergeSpec } from '../../operators/table/step.js';
import { type LogicalStep, type OperatorStep, RIGHT } from '../../plan/logical.js';
import { checkClock, checkTimed } from '../check.js';
import type { JoinOptions } from '../stream.js';
import { checkColumns } from './columns.js';
import type { Draft } from './draft.js';
import { patternStep } from './pattern.js';
import { processStep } from './process.js';
import { StreamBuilder } from './stream.js';
import { externalLookupStep, lookupStep } from './tables/lookup.js';
import { checkOuter, latestOf, TableBuilder } from './tables/table.js';
import { withUsage } from './usage.js';
import { WindowedBuilder, windowStep } from './windowed.js';

export type Inputs = Pick<OperatorStep, 'inputs' | 'key' | 'rightKey'>;

export class KeyedBuilder {
  readonly #draft: Draft;
  readonly #inputs: Inputs;

  constructor(draft: Draft, inputs: Inputs) {
    this.#draft = draft;
    this.#inputs = inputs;
  }

  process(id: string, spec: object): StreamBuilder {
    return this.#add(id, (id) => processStep({ id, ...this.#inputs }, spec, () => this.#draft.isRead(id)));
  }

  match(id: string, pattern: unknown, options: object = {}): StreamBuilder {
    return this.#add(id, (id) => patternStep({ id, ...this.#inputs }, pattern, options));
  }

  latest(id: string, options: object = {}): TableBuilder {
    return this.#table(id, options, () => latestOf(options));
  }

  patch(id: string, options: object = {}): TableBuilder {
    return this.#table(id, options, () => ({ kind: 'patch' }));
  }

  aggregate(id: string, columns: object, options: object = {}): TableBuilder {
    return this.#table(id, options, () => ({ kind: 'aggregate', columns: checkColumns(columns) }));
  }

  lookup(id: string, table: unknown, fn: unknown, options: object = {}): StreamBuilder {
    return this.#add(id, (id) => {
      const link = tableLinkOf(table);
      if (link !== undefined) return externalLookupStep({ id, ...this.#inputs }, link, fn, options);
      const step = table instanceof TableBuilder ? TableBuilder.stepOf(table) : undefined;
      if (step !== undefined && this.#draft.has(step)) return lookupStep({ id, ...this.#inputs }, step, fn, options);
      throw new MillraceError(
        `The table is ${show(table)}. Give it one of this job, such as keyBy(...).latest(id), or a Paimon table.`,
      );
    });
  }

  window(window: unknown, options: object = {}): WindowedBuilder {
    return new WindowedBuilder((id, fn) =>
      this.#add(id, (id) => windowStep({ id, ...this.#inputs }, window, options, fn())),
    );
  }

  coGroup(id: string, right: unknown, window: unknown, fn: unknown, options: object = {}): StreamBuilder {
    return this.#add(id, (id) =>
      windowStep({ id, ...this.#beside(right) }, window, options, {
        kind: 'coGroup',
        process: checkFunction('The function', fn),
      }),
    );
  }

  windowJoin(id: string, right: unknown, window: unknown, fn: unknown, options?: object): StreamBuilder {
    const join = checkFunction<JoinStep['join']>('The function of windowJoin', fn);
    function* pairs(lefts: Iterable<unknown>, rights: Iterable<unknown>): Generator<unknown> {
      for (const left of lefts) for (const other of rights) yield synchronous(join(copyValue(left), other));
    }
    return this.coGroup(id, right, window, pairs, options);
  }

  intervalJoin(
    id: string,
    right: unknown,
    bounds: { from: unknown; to: unknown; outer?: unknown },
    fn: unknown,
  ): StreamBuilder {
    return this.#join(id, right, fn, () => {
      checkOptions('intervalJoin', bounds, ['from', 'to', 'outer']);
      const fromMs = durationMs('`from`', bounds.from, 'any');
      const toMs = durationMs('`to`', bounds.to, 'any');
      if (fromMs > toMs) throw new MillraceError('`from` is above `to`, so no records could pair. Swap them.');
      const [isOuter, isRightOuter] = checkOuter(bounds.outer);
      return { fromMs, toMs, clock: 'event', rejectsLate: true, isOuter, isRightOuter: isRightOuter || undefined };
    });
  }

  join(id: string, right: unknown, options: JoinOptions, fn: unknown): StreamBuilder {
    return this.#join(id, right, fn, () => withinTtl('join', options));
  }

  leftJoin(id: string, right: unknown, options: JoinOptions, fn: unknown): StreamBuilder {
    return this.#join(id, right, fn, () => ({ ...withinTtl('leftJoin', options), isOuter: true }));
  }

  #table(id: string, options: object, merge: () => MergeSpec): TableBuilder {
    return new TableBuilder(this.#draft, id, options, () => ({ inputs: this.#inputs, merge: merge() }));
  }

  #join(id: string, right: unknown, fn: unknown, terms: () => JoinTerms): StreamBuilder {
    return this.#add(id, (id) => {
      const step: JoinStep = {
        kind: 'keyed',
        type: JOIN,
        id,
        ...this.#beside(right),
        ...terms(),
        join: checkFunction('The function', fn),
      };
      if (step.clock === 'event') checkTimed('This join', step, step.rejectsLate ? '' : " Or give it `clock: 'wall'`.");
      return step;
    });
  }

  #beside(right: unknown): Inputs {
    if (!(right instanceof KeyedBuilder) || right.#draft !== this.#draft) {
      throw new MillraceError(`The right side is ${show(right)}. Give it a stream of this job, after its keyBy.`);
    }
    const { inputs, key } = this.#inputs;
    const other = right.#inputs;
    if (other.key.length !== key.length) {
      throw new MillraceError(
        `The keys ${show(key)} and ${show(other.key)} can never be equal. Give both as many fields.`,
      );
    }
    return {
      inputs: [...inputs, ...other.inputs.map((route) => ({ ...route, side: RIGHT }))],
      key,
      rightKey: other.key,
    };
  }

  #add(id: string, make: (id: string) => LogicalStep): StreamBuilder {
    return StreamBuilder.after(this.#draft, this.#draft.add(id, make));
  }
}

withUsage(KeyedBuilder.prototype, 'keyed');

type JoinTerms = Pick<JoinStep, 'fromMs' | 'toMs' | 'clock' | 'rejectsLate' | 'isOuter' | 'isRightOuter'>;

function withinTtl(name: string, options: JoinOptions): JoinTerms {
  checkOptions(name, options, ['ttl', 'clock']);
  const toMs = durationMs('`ttl`', options.ttl, 'positive') - 1;
  return { fromMs: -toMs, toMs, clock: checkClock(options.clock), rejectsLate: false, isOuter: false };
}
