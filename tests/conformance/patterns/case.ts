/** The format of a pattern case. Times are whole milliseconds. */

export interface Event {
  key: string;
  time: number;
  id: number;
  kind: string;
  value: number;
}

export type Comparison = '<' | '<=' | '>' | '>=' | '==' | '!=';

export type Condition =
  | { kind: string }
  | { op: Comparison; value: number }
  | { op: Comparison; of: 'first' | 'last' | 'min' | 'max'; step: string }
  | { step: string; sumAtMost: number }
  | { all: Condition[] }
  | { any: Condition[] }
  | { not: Condition };

export interface Quantifier {
  type?: 'times' | 'range' | 'oneOrMore' | 'timesOrMore';
  count?: number;
  min?: number;
  max?: number;
  consecutive?: boolean;
  combinations?: boolean;
  optional?: boolean;
  greedy?: boolean;
  until?: Condition;
}

export interface Step {
  name: string;
  /** The first step has none. */
  contiguity?: 'next' | 'followedBy' | 'followedByAny' | 'notNext' | 'notFollowedBy';
  where: Condition;
  quantifier?: Quantifier;
}

export interface CasePattern {
  steps: Step[];
  within?: number;
  skip?: { type: 'toNext' | 'pastLastEvent' } | { type: 'toFirst' | 'toLast'; step: string };
}

export interface Case {
  id: string;
  pattern: CasePattern;
  disorder: number;
  events: Event[];
}

/** `steps` has the ids of the events that each step took, if it took any. */
export interface Outputs {
  matches: { key: string; steps: Record<string, number[]> }[];
  timeouts: { key: string; steps: Record<string, number[]>; time: number }[];
}
