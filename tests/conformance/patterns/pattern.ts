/** Says a case's pattern in Millrace's API. */
import type { Keyed, MatchOptions, Pattern, PatternStart, Quantifier, Stream } from 'millrace';
import type { CasePattern, Condition, Event, Outputs, Step } from './case.js';
import { holds, timesOf } from './conditions.js';

/** The names come from the case, so the types cannot know them. */
type Records = Record<string, Event | readonly Event[] | undefined>;

export type Result = Outputs['matches'][number] | Outputs['timeouts'][number];

function eventsOf(records: Records[string]): readonly Event[] {
  return [records ?? []].flat();
}

function testOf(condition: Condition): (event: Event, earlier: Readonly<Records>) => boolean {
  return (event, earlier) => holds(condition, event, (step) => eventsOf(earlier[step]));
}

function optionsOf({ quantifier = {} }: Step): Quantifier {
  const { optional = false, greedy = false, consecutive = false, combinations = false, until } = quantifier;
  const times = timesOf(quantifier);
  return { optional, greedy, ...(times && { times, consecutive, combinations, until: until && testOf(until) }) };
}

function patternOf(start: PatternStart<Event>, [first, ...rest]: readonly Step[]): Pattern<Event, Records> {
  let pattern: Pattern<Event, Records> = start.begin(first!.name, testOf(first!.where), optionsOf(first!));
  for (const step of rest) {
    const method = step.contiguity!;
    if (method === 'notNext' || method === 'notFollowedBy') pattern = pattern[method](testOf(step.where));
    else pattern = pattern[method](step.name, testOf(step.where), optionsOf(step));
  }
  return pattern;
}

function skipOf({ skip }: CasePattern): Pick<MatchOptions, 'skip'> {
  if (skip === undefined) return {};
  if ('step' in skip) return { skip: skip.type === 'toFirst' ? { toFirst: skip.step } : { toLast: skip.step } };
  return { skip: skip.type === 'toNext' ? 'toNext' : 'pastLast' };
}

export function resultsOf(id: string, events: Keyed<Event, readonly ['key']>, pattern: CasePattern): Stream<Result> {
  const { steps, within } = pattern;
  const options: MatchOptions = { ...skipOf(pattern), ...(within && { within: `${within}ms`, timeouts: true }) };
  return events
    .match(id, (start) => patternOf(start, steps), options)
    .map(({ key: { key }, records, timedOut, end }) => {
      const ids = Object.entries(records).map(([name, own]) => [name, eventsOf(own).map(({ id }) => id)] as const);
      return {
        key,
        steps: Object.fromEntries(ids.filter(([, own]) => own.length > 0)),
        ...(timedOut && { time: end }),
      };
    });
}
