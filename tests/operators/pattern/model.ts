/** The rules of docs/patterns.md, as plainly as they can be said. Each attempt has its own events, and waits for one thing. */
import type { Case, CasePattern, Condition, Event, Outputs, Step } from '../../conformance/patterns/case.js';
import { holds, timesOf } from '../../conformance/patterns/conditions.js';
import { groupBy } from '../../harness/simulated.js';

/** `place` is the event's among those of its key, and `step` an index into the pattern. */
type Taken = readonly { readonly event: Event; readonly place: number; readonly step: number }[];

interface Attempt {
  readonly taken: Taken;
  /** The step that it waits for. Past the last step, it waits only for negations. */
  readonly step: number;
  /** The steps whose condition ends it: for as long as it waits, and at the very next event only. */
  readonly guards: readonly Step[];
  readonly nextGuards: readonly Step[];
  /** The greedy steps that it has left with room, or passed over. */
  readonly greedy: readonly Step[];
}

const isNegative = (step: Step | undefined): boolean => step?.contiguity?.startsWith('not') ?? false;
const rangeOf = ({ quantifier = {} }: Step) => timesOf(quantifier) ?? { min: 1, max: 1 };
const firstOf = (taken: Taken): number => taken[0]!.place;

/** The attempts that go on to the step `from`, or past it if it is optional. */
function onward(steps: readonly Step[], from: number, attempt: Omit<Attempt, 'step'>): Attempt[] {
  const step = steps[from];
  if (isNegative(step)) return onward(steps, from + 1, attempt);
  const greedy = step?.quantifier?.greedy ? [...attempt.greedy, step] : attempt.greedy;
  const passing = step?.quantifier?.optional ? onward(steps, from + 1, { ...attempt, greedy }) : [];
  return [{ ...attempt, step: from }, ...passing];
}

/** The attempts into which one splits when it has just taken an event. */
function afterTaking(steps: readonly Step[], taken: Taken): Attempt[] {
  const index = taken.at(-1)!.step;
  const step = steps[index]!;
  const count = taken.filter((each) => each.step === index).length;
  const { min, max } = rangeOf(step);
  const negations: Step[] = [];
  while (isNegative(steps[index + 1 + negations.length])) negations.push(steps[index + 1 + negations.length]!);
  const guards = negations.filter(({ contiguity }) => contiguity === 'notFollowedBy');
  const nextGuards = negations.filter(({ contiguity }) => contiguity === 'notNext' && count >= min);
  const greedy = step.quantifier?.greedy && count < max ? [step] : [];
  return [
    ...(count < max ? [{ taken, step: index, guards, nextGuards, greedy: [] }] : []),
    ...(count >= min ? onward(steps, index + 1, { taken, guards, nextGuards, greedy }) : []),
  ];
}

function offer(steps: readonly Step[], attempt: Attempt, event: Event, place: number): Attempt[] {
  const { taken, guards, nextGuards, greedy } = attempt;
  const takenBy = (name: string) => taken.filter(({ step }) => steps[step]!.name === name).map((each) => each.event);
  const is = (condition: Condition | undefined) => condition !== undefined && holds(condition, event, takenBy);
  const accepts = ({ where, quantifier }: Step) => is(where) && !is(quantifier?.until);
  if ([...guards, ...nextGuards, ...greedy].some(accepts)) return [];
  const waiting = { ...attempt, nextGuards: [] };
  const step = steps[attempt.step];
  if (step === undefined) return [waiting];
  const { consecutive, combinations, until } = step.quantifier ?? {};
  const isFurther = taken.at(-1)?.step === attempt.step;
  const contiguity = !isFurther
    ? step.contiguity
    : consecutive
      ? 'next'
      : combinations
        ? 'followedByAny'
        : 'followedBy';
  const waits = contiguity === 'followedByAny' || (contiguity === 'followedBy' && !is(step.where));
  return [
    ...(accepts(step) ? afterTaking(steps, [...taken, { event, place, step: attempt.step }]) : []),
    ...(taken.length > 0 && waits && !(isFurther && is(until)) ? [waiting] : []),
  ];
}

function compare(a: Taken, b: Taken): number {
  const differences = a.flatMap(({ place, step }, i) => [place - (b[i]?.place ?? 0), step - (b[i]?.step ?? 0)]);
  return [firstOf(a) - firstOf(b), b.length - a.length, ...differences].find((difference) => difference !== 0) ?? 0;
}

function resumptionOf({ steps, skip }: CasePattern, match: Taken): number {
  if (!('step' in skip!)) return 1 + (skip!.type === 'toNext' ? firstOf(match) : match.at(-1)!.place);
  const own = match.filter(({ step }) => steps[step]!.name === skip.step);
  return own.at(skip.type === 'toFirst' ? 0 : -1)?.place ?? 0;
}

function matchKey(pattern: CasePattern, events: readonly Event[], outputs: Outputs): void {
  const { steps, within = Infinity, skip } = pattern;
  let attempts: Attempt[] = [];
  let held: Taken[] = [];
  const resultOf = (taken: Taken) => {
    const byStep = groupBy(taken, ({ step }) => steps[step]!.name);
    const ids = [...byStep].map(([name, own]) => [name, own.map(({ event }) => event.id)]);
    return { key: events[0]!.key, steps: Object.fromEntries(ids) };
  };
  const isAtEnd = ({ step, nextGuards }: Attempt) => step === steps.length && nextGuards.length === 0;
  const deadlineOf = ({ taken }: Attempt) => taken[0]!.event.time + within;

  function finish(matches: readonly Attempt[]): void {
    held = [...held, ...matches.map(({ taken }) => taken).sort(compare)].sort((a, b) => firstOf(a) - firstOf(b));
    while (held.length > 0 && !(skip && attempts.some(({ taken }) => firstOf(taken) < firstOf(held[0]!)))) {
      const match = held.shift()!;
      outputs.matches.push(resultOf(match));
      const resumption = skip ? resumptionOf(pattern, match) : 0;
      attempts = attempts.filter(({ taken }) => firstOf(taken) >= resumption);
      held = held.filter((taken) => firstOf(taken) >= resumption);
    }
  }

  function advanceTo(time: number): void {
    for (;;) {
      const deadline = Math.min(...attempts.map(deadlineOf));
      if (deadline > time || deadline === Infinity) return;
      const expired = attempts.filter((attempt) => deadlineOf(attempt) === deadline);
      attempts = attempts.filter((attempt) => deadlineOf(attempt) > deadline);
      const timedOut = new Set(expired.filter((attempt) => !isAtEnd(attempt)).map(({ taken }) => taken));
      outputs.timeouts.push(...[...timedOut].map((taken) => ({ ...resultOf(taken), time: deadline })));
      finish(expired.filter(isAtEnd));
    }
  }

  const starts = onward(steps, 0, { taken: [], guards: [], nextGuards: [], greedy: [] }).filter((a) => !isAtEnd(a));
  for (const [place, event] of events.entries()) {
    advanceTo(event.time);
    const all = [...attempts, ...starts].flatMap((attempt) => offer(steps, attempt, event, place));
    const isMatch = (attempt: Attempt) => isAtEnd(attempt) && attempt.guards.length === 0;
    attempts = all.filter((attempt) => !isMatch(attempt));
    finish(all.filter(isMatch));
  }
  advanceTo(Infinity);
  attempts = [];
  finish([]);
}

export function modelOutputs({ pattern, events }: Pick<Case, 'pattern' | 'events'>): Outputs {
  const outputs: Outputs = { matches: [], timeouts: [] };
  const inOrder = events.toSorted((a, b) => a.time - b.time);
  for (const own of groupBy(inOrder, ({ key }) => key).values()) matchKey(pattern, own, outputs);
  return outputs;
}
