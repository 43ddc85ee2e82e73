/** A schema says how to interpret a step's stored state. Manifests hold it, so it is a stored format. */
import { isDeepStrictEqual } from 'node:util';

export interface Schema<Settings = unknown, Layout = unknown> {
  /** The name of its operator's type. */
  readonly operator: string;
  readonly key: readonly string[];
  readonly rightKey?: readonly string[] | undefined;
  /** How many leading fields of the key pick its key group. */
  readonly spreadBy: number;
  /** State is restored only into a step whose operator, keys and settings are equal. */
  readonly settings: Settings;
  /** The settings in words, for display only. */
  readonly description: string;
  /** What else its operator needs to show the state without the job. */
  readonly layout?: Layout;
  /** The states that a job may add and remove one by one. */
  readonly states?: readonly StateSchema[];
  /** The aggregates in the order in which they are stored. A job may add, remove and reorder them. */
  readonly aggregates?: readonly NamedAggregate[] | undefined;
  /** Undefined in a manifest of version 2. */
  readonly reads?: readonly FieldRead[];
  /** For a group, a manifest of version 2 has only the fields that are read, in the order of their aggregates. */
  readonly groupedFields?: readonly string[] | undefined;
  /** True if the state is at most an index that can be rebuilt, so the step may be changed or removed. */
  readonly isDisposable?: boolean;
  /** The ids of the tables whose rows it is built from, if it can be built again. */
  readonly builtFrom?: readonly string[] | undefined;
  /** True if the rows are kept outside the job, or if a manifest of version 2 leaves that unknown. */
  readonly mayBeKept?: boolean;
  /** Set if lowering split a step into several. Each part but the first takes the results of the one before. */
  readonly part?: { readonly of: string; readonly isFirst: boolean } | undefined;
}

/** An aggregate's name and its kind. */
export type NamedAggregate = readonly [name: string, kind: string];

export interface StateSchema {
  readonly name: string;
  readonly kind: string;
  /** A timer's clock, or the kind of an aggregator. Otherwise it is empty. */
  readonly form: string;
  /** The clock of its TTL. A resume may change that. */
  readonly ttl?: string | undefined;
  /** Its own slot, and then any that go with it. */
  readonly slots: readonly string[];
}

/** What an aggregate reads. A function is not recorded, since editing a callback is an ordinary change. */
export interface FieldRead {
  /** The name of the aggregate or state, or undefined for a table's `sequence`. */
  readonly name?: string;
  readonly field?: string | undefined;
  /** How many records a `top` keeps. */
  readonly size?: number | undefined;
  /** The field that ranks the records of a `first` or `last`. */
  readonly by?: string;
  /** Those of an exact percentile. A group stores the result at them, where other steps store the values. */
  readonly fractions?: number | readonly number[];
}

export function haveSameMeaning(a: Schema, b: Schema): boolean {
  // JSON drops what is undefined, and the sign of zero.
  const meaningOf = ({ operator, key, rightKey, spreadBy, settings, builtFrom }: Schema): unknown =>
    JSON.parse(JSON.stringify({ operator, key, rightKey, spreadBy, settings, builtFrom }));
  return isDeepStrictEqual(meaningOf(a), meaningOf(b));
}

/** Finds the stored state that `state` resumes from, if there is one. */
export function storedStateOf({ states }: Schema, { name, kind, form }: StateSchema): StateSchema | undefined {
  return states?.find((stored) => stored.name === name && stored.kind === kind && stored.form === form);
}
