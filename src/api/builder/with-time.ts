/** Event time: the options of a source, and `withTime`, which assigns it further down a stream. */

import { checkChoice, checkOptions } from '../../base/check.js';
import { durationMs } from '../../base/duration.js';
import { MillraceError, show } from '../../base/errors.js';
import { RETIME, type RetimeStep } from '../../operators/retime/descriptor.js';
import {
  type EventTime,
  hasTime,
  inputsOf,
  LEFT,
  type LogicalStep,
  type Route,
  timeOriginsOf,
} from '../../plan/logical.js';
import { checkAccessor } from '../check.js';
import type { SourceOptions } from '../stream.js';
import type { Draft } from './draft.js';

export const TIME_OPTIONS = ['disorder', 'maxFuture', 'idle', 'whenQuiet'] as const;

/**
 * Where only stateless steps lie between sources without time and here, those steps become part of reading the sources.
 * Each split then has its watermark, as if its source had been given `time`. Returns the routes to go on from.
 */
export function withTime(draft: Draft, routes: readonly Route[], options: SourceOptions<never>): readonly Route[] {
  const isTimed = routes.every(({ from }) => timeOriginsOf(from).every(hasTime));
  checkOptions(isTimed ? 'withTime on a stream that has event time' : 'withTime', options, [
    'time',
    ...(isTimed ? ['disorder'] : TIME_OPTIONS),
  ]);
  const time = eventTime({ ...options, time: checkAccessor('The `time` of withTime', options.time) as never })!;
  if (isTimed) {
    const name = `withTime, after ${routes[0]!.from.id}`;
    const step = draft.add(draft.unusedId(name), (id): RetimeStep => {
      return { kind: 'keyed', type: RETIME, id, inputs: routes, key: [], time: time.of!, disorderMs: time.disorderMs };
    });
    return [{ from: step, through: [], side: LEFT }];
  }
  return routes.map(({ from, through }) => {
    if (from.kind !== 'source' || from.time !== undefined) {
      throw new MillraceError(
        'withTime has no watermark to go by here. Put it before the first union and the first step with an id, or give ' +
          "every source a `time`, if only { clock: 'ingestion' }.",
        { step: from.id },
      );
    }
    Object.assign(from, { time, beforeTime: through });
    return { from, through: [], side: LEFT, isAfterTime: true };
  });
}

/** Refuses a job that reads a source both before and after `withTime`. */
export function checkReadAfterTime(steps: readonly LogicalStep[]): void {
  for (const step of steps) {
    const route = inputsOf(step).find(
      ({ from, isAfterTime }) => from.kind === 'source' && from.beforeTime && !isAfterTime,
    );
    if (route === undefined) continue;
    throw new MillraceError(
      `It reads ${show(route.from.id)} from before its withTime. Branch the stream after that, or read the source twice.`,
      { step: step.id },
    );
  }
}

export function eventTime(options: SourceOptions<never>): EventTime | undefined {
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
