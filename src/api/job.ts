import { checkFunction, checkNoMore } from '../base/check.js';
import { MillraceError, placed, show } from '../base/errors.js';
import type { LogicalPlan } from '../plan/logical.js';
import { lower } from '../plan/lower.js';
import type { Plan } from '../plan/physical.js';
import { Draft } from './builder/draft.js';
import { FlowBuilder } from './builder/flow.js';
import { looseEndsOf } from './builder/loose-ends.js';
import { withPorts } from './builder/ports.js';
import type { Flow } from './stream.js';
import type { Carries } from './types.js';

/** A job's definition. Run it with `start`, or with `millrace run`. */
export interface Job<Ports = unknown, Params = void>
  extends Carries<{ ports: Ports; params: (params: Params) => void }> {
  /** The module that defines it. */
  readonly url: string;
}

export interface JobDefinition {
  readonly url: string;
  readonly build: (flow: Flow, params: unknown) => unknown;
}

/** Loaders may evaluate this module twice in one thread, so the list is a global that both copies find. */
const COLLECTED = Symbol.for('millrace.jobs');
const thread = globalThis as { [COLLECTED]?: JobDefinition[] | undefined };

/**
 * Defines the one job of a module: `export default job(import.meta.url, (flow) => { ... })`. Every worker imports
 * the module and calls `build`, so closures work and only `params` cross threads. It must build the same steps each
 * time, and the module must do nothing else when imported.
 */
export function job<Ports = void, Params = void>(
  moduleUrl: string,
  build: (flow: Flow, params: Params) => Ports,
): Job<Ports, Params>;
export function job(moduleUrl: unknown, build: unknown, ...extra: unknown[]): unknown {
  checkNoMore('job', extra, 'Options such as `workers` go to start(job, options), or are flags of `millrace run`.');
  if (typeof moduleUrl !== 'string') {
    throw new MillraceError(
      `The first argument of job is ${show(moduleUrl)}. Pass import.meta.url, or in CommonJS __filename.`,
    );
  }
  const definition: JobDefinition = { url: moduleUrl, build: checkFunction('The second argument of job', build) };
  thread[COLLECTED]?.push(definition);
  return Object.freeze(definition);
}

/** Returns the jobs that are defined while `load` runs. */
export async function collectJobs(load: () => Promise<unknown>): Promise<JobDefinition[]> {
  const jobs: JobDefinition[] = [];
  thread[COLLECTED] = jobs;
  try {
    await load();
  } finally {
    thread[COLLECTED] = undefined;
  }
  return jobs;
}

export function isJob(value: unknown): value is JobDefinition {
  const { url, build } = (value ?? {}) as Partial<JobDefinition>;
  return typeof url === 'string' && typeof build === 'function';
}

export function planOf(job: JobDefinition, params: unknown): Plan {
  return lower(logicalPlanOf(job, params));
}

export function logicalPlanOf({ build }: JobDefinition, params: unknown): LogicalPlan {
  const draft = new Draft();
  let result: unknown;
  try {
    result = build(new FlowBuilder(draft) as unknown as Flow, params);
    if (result instanceof Promise) {
      result.catch(() => {}); // the error below is the one to report
      throw new MillraceError(
        "The job's function is async, but a job is built synchronously. Pass what it needs as params.",
      );
    }
  } catch (error) {
    // The stack of the builder's own error leads to the user's line.
    throw error instanceof MillraceError ? error : thrownBy(error, params === undefined && build.length > 1);
  }
  const plan = withPorts(draft.finish(), result);
  return Object.freeze({ ...plan, warnings: looseEndsOf(plan, draft.statelessSteps, result) });
}

/** Wraps an error that the job's function threw, and adds advice if its cause is recognised. */
function thrownBy(error: unknown, lacksParams: boolean): MillraceError {
  const failure = unknownExportOf(error) ?? placed(error, {});
  if (!lacksParams || !(error instanceof TypeError && error.message.includes('undefined'))) return failure;
  const advice = 'The job was given no params. Pass them among the options: { params: { ... } }.';
  return new MillraceError(`${failure.problem}\n${advice}`, {}, { cause: error });
}

/** In a compiled module, a name that this package does not export is undefined, and fails only when it is called. */
export function unknownExportOf(error: unknown): MillraceError | undefined {
  const [, name] = /_millrace\.(\w+)\)? is not a /.exec(error instanceof TypeError ? error.message : '') ?? [];
  if (name === undefined) return undefined;
  const advice = "Check its spelling. Most connectors have a module of their own, such as 'millrace/postgres'.";
  return new MillraceError(`'millrace' exports no ${name}. ${advice}`, {}, { cause: error });
}
