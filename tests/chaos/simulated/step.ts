import type { Stream, Table } from 'millrace';
import type { Dice } from './dice.js';
import type { Event } from './event.js';
import type { AnyTable } from './steps/table-form.js';

/**
 * What a stream has in every run, whatever the timing, besides the same records. A step is drawn only for inputs
 * whose traits make its own results the same in every run.
 */
export interface Traits {
  /** Whether the order is fixed among all the records, among those of one key, or not at all. */
  readonly order: 'all' | 'key' | 'none';
  /** `punctual` records are never at or behind the watermark, `tardy` ones may be, and `loose` times vary. */
  readonly time: 'punctual' | 'tardy' | 'loose';
  /** The next keyed step sees the same watermark before each record. */
  readonly hasExactWatermark: boolean;
  /** The one source from which it comes through stateless steps alone, if so. */
  readonly directFrom: string | undefined;
  /** No record has waited for a watermark, so none is set off by the end of the input. */
  readonly isPrompt: boolean;
  /** Hundreds of its records may share a key and a time. */
  readonly hasBursts: boolean;
  /** Roughly how many records it has. */
  readonly size: number;
}

/** The traits that no stateful step passes on. */
export const SHUFFLED = { hasExactWatermark: false, directFrom: undefined } as const;

/** A stream of the graph. */
export interface Node {
  readonly id: string;
  readonly traits: Traits;
}

/** What the steps of a job are built from. */
export interface Parts {
  streamOf(node: Node): Stream<Event>;
  /** The bootstrap table, which is added to the job on first use. */
  rules(): Table<Event, readonly ['key']>;
  /** Records that reach every worker, from a source that is added on first use. */
  sweeps(): Stream<'sweep'>;
  /** Has the table's rows compared after each round. */
  showRows(name: string, table: AnyTable): void;
}

export interface Step {
  readonly kind: string;
  readonly inputs: readonly Node[];
  /** All that was drawn, to be printed. */
  readonly options: object;
  /** What it covers besides its kind. */
  readonly features: readonly (string | false)[];
  readonly traits: Traits;
  /** It shows expiry. How far time has come when the input ends depends on the order in which the splits end. */
  readonly needsLastWatermark?: boolean;
  build(id: string, parts: Parts): Stream<Event>;
}

/** Whether a job keeps its tables, and if so whether it has any other state. */
export type Keeping = 'nothing' | 'tables' | 'all state';

export interface Draw {
  readonly dice: Dice;
  /** How many keys the job's records have. */
  readonly keys: number;
  readonly keeping: Keeping;
  readonly input: Node;
  /** The second input, for a step that takes two. It may be the first again. */
  readonly other: Node;
}

/** Gives nothing if its results for these inputs would depend on timing. */
export type StepKind = (draw: Draw) => Step | undefined;
