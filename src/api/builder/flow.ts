import { checkChoice, checkOptions } from '../../base/check.js';
import { durationMs } from '../../base/duration.js';
import { MillraceError, show } from '../../base/errors.js';
import { HOST_INPUT } from '../../connectors/host/input.js';
import type { EventTime, SourceStep } from '../../plan/logical.js';
import { checkAccessor } from '../check.js';
import { type Counter, counterOver, type Gauge, gaugeOver, metricOf } from '../metrics.js';
import type { SourceOptions } from '../stream.js';
import type { Draft } from './draft.js';
import { StreamBuilder } from './stream.js';
import { withUsage } from './usage.js';

const TIME_OPTIONS = ['disorder', 'maxFuture', 'idle', 'whenQuiet'] as const;

export class FlowBuilder {
  readonly rejects: StreamBuilder;
  readonly #draft: Draft;

  constructor(draft: Draft) {
    this.#draft = draft;
    this.rejects = StreamBuilder.after(draft, draft.rejects);
  }

  from(id: string, source: SourceStep['source'], options: SourceOptions<never> = {}): StreamBuilder {
    const step = this.#draft.add(id, (id): SourceStep => {
      if (typeof source?.splits !== 'function' || typeof source.read !== 'function') {
        throw new MillraceError(`The source is ${show(source)}. Give it one such as csv(...) or jsonl(...).`);
      }
      return sourceStep('flow.from', id, source, options);
    });
    return StreamBuilder.after(this.#draft, step);
  }

  input(id: string, options: SourceOptions<never> = {}): StreamBuilder {
    const step = this.#draft.add(id, (id) => ({ ...sourceStep('flow.input', id, HOST_INPUT, options), isInput: true }));
    return StreamBuilder.after(this.#draft, step);
  }

  counter(name: string, help?: string): Counter {
    return counterOver(this.#draft.addMetric(metricOf('counter', name, help)));
  }

  gauge(name: string, help?: string): Gauge {
    return gaugeOver(this.#draft.addMetric(metricOf('gauge', name, help)));
  }
}

withUsage(FlowBuilder.prototype, 'flow');

function sourceStep(
  method: string,
  id: string,
  source: SourceStep['source'],
  options: SourceOptions<never>,
): SourceStep {
  checkOptions(method, options, ['time', ...TIME_OPTIONS, 'bootstrap']);
  const isBootstrap = checkChoice('`bootstrap`', options.bootstrap, [false, true]);
  return { kind: 'source', id, source, time: eventTime(options), isBootstrap };
}

function eventTime(options: SourceOptions<never>): EventTime | undefined {
  const { time, disorder = '0ms', maxFuture = '1d', idle, whenQuiet } = options;
  const given = TIME_OPTIONS.find((option) => options[option] !== undefined);
  if (time === undefined) {
    if (given === undefined) return undefined;
    throw new MillraceError(
      `The options ${TIME_OPTIONS.join(', ')} need \`time\`. Name the field that holds it: { time: 'at' }.`,
    );
  }
  const isIngestion = (time as { clock?: unknown } | null)?.clock === 'ingestion';
  if (isIngestion && given !== undefined) {
    throw new MillraceError(`Ingestion time is always in order and follows the clock, so it takes no \`${given}\`.`);
  }
  const advancesWhenQuiet = checkChoice('`whenQuiet`', whenQuiet, ['hold', 'advance']) === 'advance';
  if (advancesWhenQuiet && disorder === 'any') {
    throw new MillraceError(
      "With `whenQuiet: 'advance'` the watermark is `disorder` behind the clock. Give that a duration.",
    );
  }
  return {
    of: isIngestion ? undefined : checkAccessor('`time`', time),
    disorderMs: disorder === 'any' ? Infinity : durationMs('`disorder`', disorder, 'not negative'),
    maxFutureMs: durationMs('`maxFuture`', maxFuture, 'not negative'),
    idleMs: idle === undefined ? Infinity : durationMs('`idle`', idle, 'positive'),
    advancesWhenQuiet,
  };
}
