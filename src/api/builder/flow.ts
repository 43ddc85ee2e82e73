import { checkChoice, checkOptions } from '../../base/check.js';
import { MillraceError, show } from '../../base/errors.js';
import { HOST_INPUT } from '../../connectors/host/input.js';
import type { SourceStep } from '../../plan/logical.js';
import { type Counter, counterOver, type Gauge, gaugeOver, metricOf } from '../metrics.js';
import type { SourceOptions } from '../stream.js';
import type { Draft } from './draft.js';
import { StreamBuilder } from './stream.js';
import { withUsage } from './usage.js';
import { eventTime, TIME_OPTIONS } from './with-time.js';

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

  rename(former: string, id: string): void {
    this.#draft.rename(former, id);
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
