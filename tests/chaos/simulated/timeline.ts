/** Input is pushed in this many rounds. */
export const ROUNDS = 3;

/** The event time that the records of one round cover. */
export const ROUND_SPAN_MS = 1000;

/** The wall clock as a round begins. It is far ahead of event time, so that no record is from the future. */
export const clockAt = (round: number): number => 1_000_000 + round * 60_000;
