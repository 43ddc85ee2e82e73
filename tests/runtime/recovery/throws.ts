/** The input of `jobs/throwing.ts`, and what it must give. */
import type { Event } from './jobs/throwing.js';

export const START = Date.UTC(2026, 0, 1);

/** What the amounts 1, 10 and 100 of one key give: without the 10, and with it. */
export function resultsOf(place: string): [number[], number[]] {
  if (/^onRecord a/.test(place))
    return [
      [1, 101],
      [1, 11, 111],
    ];
  if (/^(fold|sum)/.test(place))
    return [
      [2, 101],
      [3, 111],
    ];
  return place === 'join'
    ? [[100], [10, 100]]
    : [
        [1, 100],
        [1, 10, 100],
      ];
}

export function eventsOf(place: string, throws: string, key = 0): [Event, Event, Event] {
  return [
    { place, key, at: START, amount: 1 },
    { place, key, at: START + 1, amount: 10, throws },
    { place, key, at: START + 2, amount: 100 },
  ];
}
