/** Chooses the rejects that are shown, so that a flood of one kind does not hide the others. */

interface Kind {
  readonly step: string;
  readonly reason: string;
}

/** The rejects of each step and reason, in the order given. */
export function byKind<Reject extends Kind>(rejects: readonly Reject[]): Reject[][] {
  const kinds = new Map<string, Reject[]>();
  for (const reject of rejects) {
    const name = `${reject.reason} ${reject.step}`;
    kinds.set(name, [...(kinds.get(name) ?? []), reject]);
  }
  return [...kinds.values()];
}

/** Takes the latest reject of each kind, then the one before of each, and so on up to `limit`. Their order is kept. */
export function fairSample<Reject extends Kind>(rejects: readonly Reject[], limit: number): Reject[] {
  const ranks = new Map(byKind(rejects).flatMap((kind) => kind.map((reject, i) => [reject, kind.length - i] as const)));
  const inTurn = rejects.toReversed().sort((a, b) => ranks.get(a)! - ranks.get(b)!);
  const taken = new Set(inTurn.slice(0, limit));
  return rejects.filter((reject) => taken.has(reject));
}
