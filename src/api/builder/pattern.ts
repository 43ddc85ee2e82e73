import { checkChoice, checkCount, checkNoMore, checkOptions } from '../../base/check.js';
import { durationMs } from '../../base/duration.js';
import { MillraceError, show } from '../../base/errors.js';
import { generate, property } from '../../base/generate.js';
import { checkStages } from '../../operators/pattern/check.js';
import { PATTERN } from '../../operators/pattern/descriptor.js';
import {
  type Condition,
  type Contiguity,
  DEFAULT_MAX_ATTEMPTS,
  type PatternStep,
  type Skip,
  type Stage,
} from '../../operators/pattern/step.js';
import { checkPredicate, checkTimed } from '../check.js';
import type { MatchOptions, Quantifier } from '../pattern.js';
import type { Inputs } from './keyed.js';

type StageOptions = Quantifier & { until?: unknown };

/** How users see a stage's records: as an array if it has `times`, even of one. */
interface Field {
  readonly name: string;
  readonly isArray: boolean;
}

const EXAMPLE = "(pattern) => pattern.begin('first', condition).followedBy('second', condition)";
const REPEAT_OPTIONS = ['consecutive', 'combinations', 'until'] as const;

class PatternBuilder {
  readonly #stages: readonly (Stage & Field)[];

  constructor(stages: readonly (Stage & Field)[]) {
    this.#stages = stages;
  }

  static stagesOf(pattern: unknown): readonly (Stage & Field)[] {
    if (pattern instanceof PatternBuilder && pattern.#stages.length > 0) return pattern.#stages;
    throw new MillraceError(`The function of match returned no pattern with a stage. Write it as ${EXAMPLE}.`);
  }

  begin(name: unknown, where: unknown, options?: StageOptions): PatternBuilder {
    if (this.#stages.length === 0) return this.#add('next', name, where, options);
    throw new MillraceError('A pattern begins once. Go on with next, followedBy or followedByAny.');
  }

  next(name: unknown, where: unknown, options?: StageOptions): PatternBuilder {
    return this.#begun().#add('next', name, where, options);
  }

  followedBy(name: unknown, where: unknown, options?: StageOptions): PatternBuilder {
    return this.#begun().#add('followedBy', name, where, options);
  }

  followedByAny(name: unknown, where: unknown, options?: StageOptions): PatternBuilder {
    return this.#begun().#add('followedByAny', name, where, options);
  }

  notNext(where: unknown, ...extra: unknown[]): PatternBuilder {
    return this.#begun().#negate('notNext', where, extra);
  }

  notFollowedBy(where: unknown, ...extra: unknown[]): PatternBuilder {
    return this.#begun().#negate('notFollowedBy', where, extra);
  }

  #begun(): PatternBuilder {
    if (this.#stages.length > 0) return this;
    throw new MillraceError(`The first stage of a pattern is added by begin: ${EXAMPLE}.`);
  }

  #add(contiguity: Contiguity, name: unknown, where: unknown, options: StageOptions = {}): PatternBuilder {
    if (typeof name !== 'string' || name === '') {
      throw new MillraceError(`A stage's name is ${show(name)}. Give it one of your choice, and then its condition.`);
    }
    const subject = `the stage ${show(name)}`;
    const quantifier = quantifierOf(subject, options);
    const fields = [...this.#stages, { name, isArray: true }];
    const { until } = options;
    const stage = {
      ...{ name, contiguity, ...quantifier, notNext: [], notFollowedBy: [] },
      where: conditionOf(`The condition of ${subject}`, where, fields),
      until: until === undefined ? undefined : conditionOf(`\`until\` of ${subject}`, until, fields),
    };
    return new PatternBuilder([...this.#stages, stage]);
  }

  #negate(method: 'notNext' | 'notFollowedBy', where: unknown, extra: readonly unknown[]): PatternBuilder {
    checkNoMore(method, extra, 'It takes no records, so give it only a condition.');
    const last = this.#stages.at(-1)!;
    const condition = conditionOf(`The condition of ${method}`, where, this.#stages);
    return new PatternBuilder(this.#stages.with(-1, { ...last, [method]: [...last[method], condition] }));
  }
}

export function patternStep(
  base: Inputs & { readonly id: string },
  build: unknown,
  options: MatchOptions,
): PatternStep {
  if (typeof build !== 'function') throw new MillraceError(`The pattern is ${show(build)}. Write it as ${EXAMPLE}.`);
  checkOptions('match', options, ['within', 'timeouts', 'skip', 'maxAttempts']);
  const stages = PatternBuilder.stagesOf(build(new PatternBuilder([])));
  const step: PatternStep = {
    kind: 'keyed',
    type: PATTERN,
    ...base,
    stages,
    withinMs: options.within === undefined ? Infinity : durationMs('`within`', options.within, 'positive'),
    skip: skipOf(options.skip, stages),
    emitsTimeouts: checkChoice('`timeouts`', options.timeouts, [false, true]),
    maxAttempts: checkCount('`maxAttempts`', options.maxAttempts ?? DEFAULT_MAX_ATTEMPTS),
    result: generate(
      {},
      `return (taken, key, timedOut) => ({
        key,
        records: { ${stages.map((stage, i) => `${property(stage.name)}: ${readOf(stage, i)}`).join(', ')} },
        start: taken.start,
        end: taken.end,
        timedOut,
      });`,
    ),
  };
  if (step.emitsTimeouts && step.withinMs === Infinity) {
    throw new MillraceError('No attempt can time out, as the pattern has no `within`. Add one, or remove `timeouts`.');
  }
  checkStages(step);
  checkTimed('A pattern', step);
  return step;
}

function quantifierOf(
  subject: string,
  options: StageOptions,
): Pick<Stage & Field, 'min' | 'max' | 'repeats' | 'isOptional' | 'isGreedy' | 'isArray'> {
  checkOptions(subject, options, ['times', 'optional', 'greedy', ...REPEAT_OPTIONS]);
  const has = (flag: Exclude<keyof Quantifier, 'times'>): boolean =>
    checkChoice(`\`${flag}\` of ${subject}`, options[flag], [false, true]);
  const { times } = options;
  const needless = times === undefined && REPEAT_OPTIONS.find((option) => options[option]);
  if (needless) throw new MillraceError(`\`${needless}\` of ${subject} is about repeats. Give it \`times\` too.`);
  if (has('consecutive') && has('combinations')) {
    throw new MillraceError(`\`consecutive\` and \`combinations\` of ${subject} exclude each other. Remove one.`);
  }
  return {
    ...rangeOf(`\`times\` of ${subject}`, times),
    repeats: has('consecutive') ? 'next' : has('combinations') ? 'followedByAny' : 'followedBy',
    isOptional: has('optional'),
    isGreedy: has('greedy'),
    isArray: times !== undefined,
  };
}

function rangeOf(name: string, times: Quantifier['times'] = 1): { min: number; max: number } {
  if (typeof times === 'object') checkOptions(name, times, ['min', 'max']);
  const { min, max = Infinity } = typeof times === 'object' ? times : { min: times, max: times };
  if (min === 0) throw new MillraceError(`${name} starts at 0. Start it at 1, and add \`optional: true\`.`);
  checkCount(typeof times === 'object' ? `\`min\` in ${name}` : name, min);
  return { min, max: max === Infinity ? max : checkCount(`\`max\` in ${name}`, max, min) };
}

function skipOf(skip: unknown, stages: readonly Field[]): Skip | undefined {
  if (skip === undefined) return undefined;
  if (skip === 'toNext' || skip === 'pastLast') return { to: skip === 'toNext' ? 'next' : 'pastLast' };
  const [entry, other] = typeof skip === 'object' && skip !== null ? Object.entries(skip) : [];
  if (other !== undefined || (entry?.[0] !== 'toFirst' && entry?.[0] !== 'toLast') || entry[1] === undefined) {
    throw new MillraceError(
      `\`skip\` is ${show(skip)}. Give it 'toNext', 'pastLast', { toFirst: stage } or { toLast: stage }.`,
    );
  }
  const names = stages.map(({ name }) => name);
  const stage = names.indexOf(checkChoice('The stage of `skip`', entry[1], names));
  return { to: entry[0] === 'toFirst' ? 'first' : 'last', stage };
}

/** The code that reads a stage's records from `taken`. */
function readOf({ isArray }: Field, stage: number): string {
  return isArray ? `taken.all(${stage})` : `taken.at(${stage}, 0)`;
}

/** `earlier` has a getter for each stage, so only the records that the condition reads are decoded. */
function conditionOf(name: string, where: unknown, fields: readonly Field[]): Condition {
  const getters = fields.map((field, i) => `get ${property(field.name)}() { return ${readOf(field, i)}; }`);
  return generate(
    { where: checkPredicate(name, where) },
    `let taken;
    const earlier = { ${getters.join(', ')} };
    return (record, current) => { taken = current; return where(record, earlier); };`,
  );
}
