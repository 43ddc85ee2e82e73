/**
 * A savepoint or a copied folder can fork a log, after which the same offset means different things in each copy. So, as
 * in Raft, a log remembers which term wrote each stretch of it. A term is one run of the job, from `start` to its end.
 */

/** Copies whose last common term is older than this many count as unrelated. */
const MAX_TERMS = 1000;

/** That term wrote the offsets from `start` up to `end`. */
export interface Term {
  readonly id: string;
  readonly start: number;
  readonly end: number;
}

export function withTerm(terms: readonly Term[], id: string, start: number): Term[] {
  return [...terms, { id, start, end: start }].slice(-MAX_TERMS);
}

/** The same terms, of which the last has written up to `end`. */
export function endedAt(terms: readonly Term[], end: number): Term[] {
  return terms.map((term, i) => (i === terms.length - 1 ? { ...term, end } : term));
}

export function hasTerm(terms: readonly Term[], id: string | undefined): boolean {
  return terms.some((term) => term.id === id);
}

/** The offset of the first entry that one log has had and the other has not, if there is any. */
export function firstUnshared(own: readonly Term[], other: readonly Term[]): number | undefined {
  const ends = new Map(other.map(({ id, end }) => [id, end]));
  const lastCommon = own.findLastIndex(({ id }) => ends.has(id));
  for (const { id, start, end } of own.slice(Math.max(lastCommon, 0))) {
    const sharedEnd = ends.get(id) ?? start;
    if (sharedEnd < end) return sharedEnd;
  }
  return undefined;
}
