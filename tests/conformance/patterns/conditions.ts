import type { Comparison, Condition, Event, Quantifier } from './case.js';

const COMPARISONS: Record<Comparison, (a: number, b: number) => boolean> = {
  '<': (a, b) => a < b,
  '<=': (a, b) => a <= b,
  '>': (a, b) => a > b,
  '>=': (a, b) => a >= b,
  '==': (a, b) => a === b,
  '!=': (a, b) => a !== b,
};

/** `takenBy` gives the events that the attempt has taken for a step. */
export function holds(condition: Condition, event: Event, takenBy: (step: string) => readonly Event[]): boolean {
  if ('kind' in condition) return event.kind === condition.kind;
  if ('all' in condition) return condition.all.every((part) => holds(part, event, takenBy));
  if ('any' in condition) return condition.any.some((part) => holds(part, event, takenBy));
  if ('not' in condition) return !holds(condition.not, event, takenBy);
  if ('value' in condition) return COMPARISONS[condition.op](event.value, condition.value);
  const values = takenBy(condition.step).map(({ value }) => value);
  if ('sumAtMost' in condition) return values.reduce((sum, value) => sum + value, event.value) <= condition.sumAtMost;
  if (values.length === 0) return true;
  const choices = { first: values[0]!, last: values.at(-1)!, min: Math.min(...values), max: Math.max(...values) };
  return COMPARISONS[condition.op](event.value, choices[condition.of]);
}

/** Returns how many events a step takes, or undefined if it does not repeat. */
export function timesOf({
  type,
  count,
  min = 1,
  max = Infinity,
}: Quantifier): { min: number; max: number } | undefined {
  return type === undefined ? undefined : { min: count ?? min, max: count ?? max };
}
