import { checkFunction } from '../../base/check.js';
import { inPlace, MillraceError, show } from '../../base/errors.js';
import { KEEPER_ID } from '../../contracts/internal/external-table.js';
import {
  inputsOf,
  isHostLogged,
  type LogicalPlan,
  type LogicalStep,
  type MetricSpec,
  originsOf,
  type RejectsStep,
  type StatelessStep,
} from '../../plan/logical.js';
import { checkPredicate } from '../check.js';
import { isKeptTable } from './tables/kept.js';
import { checkReadAfterTime } from './with-time.js';

const REJECTS_ID = 'flow.rejects';

/** The steps of a job while it is being built. */
export class Draft {
  readonly rejects: RejectsStep = { kind: 'rejects', id: REJECTS_ID };
  readonly statelessSteps: StatelessStep[] = [];
  private readonly steps: LogicalStep[] = [];
  private readonly metrics: MetricSpec[] = [];
  private readonly renames = new Map<string, string>();

  /** `make` checks the step's arguments, and any error that it throws is attributed to the step. */
  add<Made extends LogicalStep>(id: string, make: (id: string) => Made): Made {
    if (Object.isFrozen(this.steps)) throw new MillraceError('Steps can be added only while the job is being built.');
    if (id === '') throw new MillraceError("A step's id is empty. Give it a name of your choice, such as 'orders'.");
    return inPlace({ step: id }, () => {
      if (id === REJECTS_ID || id === KEEPER_ID || this.steps.some((step) => step.id === id)) {
        throw new MillraceError('Two steps have this id. Checkpoints find state by id, so give each its own.');
      }
      const step = make(id);
      this.steps.push(step);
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

  rename(former: unknown, id: unknown): void {
    if (typeof former !== 'string' || typeof id !== 'string' || this.renames.has(former)) {
      throw new MillraceError(
        `rename was given ${show([former, id])}. Give it a step's former id, once, and then its present one.`,
      );
    }
    this.renames.set(former, id);
  }

  /** Returns the name, with a number after it if a step has it already. */
  unusedId(name: string): string {
    let id = name;
    for (let number = 2; this.steps.some((step) => step.id === id); number++) id = `${name} #${number}`;
    return id;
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
    for (const step of Object.freeze(steps)) Object.freeze(step);
    checkReadAfterTime(steps);
    for (const [former, id] of this.renames) checkRename(former, id, steps);
    if (!steps.some((step) => step.kind === 'source')) {
      throw new MillraceError('The job has no source. Begin it with flow.from(id, source) or flow.input(id).');
    }
    const readers = steps.filter((step) => originsOf(step).has(rejects));
    const feeders = steps.filter((step) => !readers.includes(step));
    const ordered = readers.length === 0 ? steps : [...feeders, rejects, ...readers];
    return { steps: ordered, metrics: this.metrics, renames: this.renames };
  }
}

function checkRename(former: string, id: string, steps: readonly LogicalStep[]): void {
  const step = steps.find((each) => each.id === id);
  const refuse = (problem: string): never => {
    throw new MillraceError(`${show(former)} cannot be renamed to ${show(id)}. ${problem}`);
  };
  if (step === undefined)
    refuse('The job has no step of that id. Give rename the former id first, and then the present one.');
  if (steps.some((each) => each.id === former)) refuse('The job still has a step of the former id. Give that another.');
  if (step!.kind === 'sink' || isHostLogged(step!) || isKeptTable(step!)) {
    refuse(
      'A sink, an input, an output and a kept table are known by their ids outside the checkpoint. Keep the former id.',
    );
  }
}
