import { checkFunction } from '../../base/check.js';
import { inPlace, MillraceError, show } from '../../base/errors.js';
import { KEEPER_ID } from '../../contracts/internal/external-table.js';
import {
  inputsOf,
  type LogicalPlan,
  type LogicalStep,
  type MetricSpec,
  originsOf,
  type RejectsStep,
  type StatelessStep,
} from '../../plan/logical.js';
import { checkPredicate } from '../check.js';

const REJECTS_ID = 'flow.rejects';

/** The steps of a job while it is being built. */
export class Draft {
  readonly rejects: RejectsStep = { kind: 'rejects', id: REJECTS_ID };
  readonly statelessSteps: StatelessStep[] = [];
  private readonly steps: LogicalStep[] = [];
  private readonly metrics: MetricSpec[] = [];

  /** `make` checks the step's arguments, and any error that it throws is attributed to the step. */
  add<Made extends LogicalStep>(id: string, make: (id: string) => Made): Made {
    if (Object.isFrozen(this.steps)) throw new MillraceError('Steps can be added only while the job is being built.');
    if (id === '') throw new MillraceError("A step's id is empty. Give it a name of your choice, such as 'orders'.");
    return inPlace({ step: id }, () => {
      if (id === REJECTS_ID || id === KEEPER_ID || this.steps.some((step) => step.id === id)) {
        throw new MillraceError('Two steps have this id. Checkpoints find state by id, so give each its own.');
      }
      const step = make(id);
      this.steps.push(Object.freeze<LogicalStep>(step));
      return step;
    });
  }

  addMetric(metric: MetricSpec): MetricSpec {
    if (Object.isFrozen(this.steps)) {
      throw new MillraceError("Make counters and gauges in the job's function, and use them in its callbacks.");
    }
    if (this.metrics.some(({ name }) => name === metric.name)) {
      throw new MillraceError(`Two counters or gauges are named ${show(metric.name)}. Make it once, and share it.`);
    }
    this.metrics.push(metric);
    return metric;
  }

  has(step: LogicalStep): boolean {
    return this.steps.includes(step);
  }

  /** Whether any step so far takes the records of the step with this id. */
  isRead(id: string): boolean {
    return this.steps.flatMap(inputsOf).some(({ from }) => from.id === id);
  }

  stateless(kind: StatelessStep['kind'], fn: unknown, after: LogicalStep): StatelessStep {
    const name = `${kind} #${this.statelessSteps.length + 1}, after ${after.id}`;
    const check = kind === 'filter' ? checkPredicate : checkFunction;
    const step = Object.freeze({ kind, name, fn: check<StatelessStep['fn']>(`The argument of ${kind}`, fn) });
    this.statelessSteps.push(step);
    return step;
  }

  finish(): LogicalPlan {
    const { steps, rejects } = this;
    Object.freeze(steps);
    if (!steps.some((step) => step.kind === 'source')) {
      throw new MillraceError('The job has no source. Begin it with flow.from(id, source) or flow.input(id).');
    }
    const readers = steps.filter((step) => originsOf(step).has(rejects));
    const feeders = steps.filter((step) => !readers.includes(step));
    const ordered = readers.length === 0 ? steps : [...feeders, rejects, ...readers];
    return { steps: ordered, metrics: this.metrics };
  }
}
