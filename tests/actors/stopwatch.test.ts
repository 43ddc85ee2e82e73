import { expect, test } from 'vitest';
import { BLOCKED_MS, COMPUTING_MS, OUTSIDE_MS } from '../../src/actors/meter/counters.js';
import { Stopwatch, ThreadTime } from '../../src/actors/meter/stopwatch.js';

interface Round {
  /** Whether the caller hears an answer and makes its next call, which takes it 1 ms. */
  isAnswered?: boolean;
  otherMs: number;
  sleepMs?: number;
  /** Time in the event loop, such as that of the caller's own callbacks. */
  loopMs?: number;
}

/** A caller shares its thread with one other actor. Returns what each has booked in the second of two probes. */
function booked({ isAnswered = true, otherMs, sleepMs = 0, loopMs = 0 }: Round) {
  const thread = new ThreadTime();
  const [own, others] = [new Float64Array(32), new Float64Array(32)];
  const [caller, other] = [new Stopwatch(own, thread), new Stopwatch(others, thread)];
  let now = 0;
  const pass = (ms: number) => (now += ms);
  caller.waits('outside', now);
  for (let probe = 0; probe < 2; probe++) {
    for (const counters of [own, others]) counters.fill(0);
    const probedAt = now;
    for (let round = 0; round < 10; round++) {
      thread.wakes(now);
      if (isAnswered) caller.computed(now, pass(1));
      other.computed(now, pass(otherMs));
      if (sleepMs > 0) thread.sleeps(now);
      pass(sleepMs + loopMs);
    }
    for (const each of [caller, other]) each.book(now, thread.wasOccupied(now - probedAt, now));
    thread.restart(now);
  }
  return { outsideMs: own[OUTSIDE_MS], otherMs: others[COMPUTING_MS] };
}

test('calls that only wait for a thread that a slow step holds are not blamed', () => {
  expect(booked({ otherMs: 99 })).toEqual({ outsideMs: 0, otherMs: 990 });
  expect(booked({ otherMs: 70, loopMs: 29 })).toEqual({ outsideMs: 290, otherMs: 700 });
});

test('if the thread runs out of work, the whole wait is for the calls', () => {
  expect(booked({ otherMs: 70, sleepMs: 29 })).toEqual({ outsideMs: 990, otherMs: 700 });
});

test('a call that is never answered is blamed, however busy the thread is', () => {
  expect(booked({ isAnswered: false, otherMs: 100 })).toEqual({ outsideMs: 1000, otherMs: 1000 });
});

test('a wait for room counts whole', () => {
  const [thread, counters] = [new ThreadTime(), new Float64Array(32)];
  const stopwatch = new Stopwatch(counters, thread);
  stopwatch.computed(0, 1);
  stopwatch.waits('room', 1);
  new Stopwatch(new Float64Array(32), thread).computed(1, 100);
  stopwatch.book(100, true);
  expect([counters[BLOCKED_MS], counters[OUTSIDE_MS]]).toEqual([99, 0]);
});
