/** What a source that follows files adds to the public contract, so that reports can speak of paths. */

export interface Following {
  /** The path or glob that it was given. */
  readonly followedPattern: string;
  /** The name of a split also holds the id of a file, which means nothing to a reader. */
  pathOf(split: string): string;
}

export function followedPatternOf(source: object): string | undefined {
  return (source as Partial<Following>).followedPattern;
}

/** A split's name as messages give it. */
export function shownSplit(source: object, split: string): string {
  return (source as Partial<Following>).pathOf?.(split) ?? split;
}
