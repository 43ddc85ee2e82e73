/** A table's options: those that Millrace acts on, and those that it refuses because it would misread or spoil them. */
import { MillraceError, show } from '../../../base/errors.js';

export type Options = Readonly<Record<string, string>>;

/** They say what stored data means, so a program that names one must agree with the table. Each has its default. */
export const FIXED_OPTIONS = {
  bucket: '-1',
  'bucket-key': '',
  'merge-engine': 'deduplicate',
  'changelog-producer': 'none',
  'force-lookup': 'false',
  'ignore-delete': 'false',
  'sequence.field': '',
  'sequence.field.sort-order': 'ascending',
  'aggregation.remove-record-on-delete': 'false',
  'partial-update.remove-record-on-delete': 'false',
  'partition.default-name': '__DEFAULT_PARTITION__',
  'partition.legacy-name': 'true',
  'file.format': 'parquet',
  'num-levels': '',
  'deletion-vectors.enabled': 'false',
};

/** A program's own value holds for that program alone, unless it creates the table. */
export const TUNING_OPTIONS = {
  'write-only': 'false',
  'write-buffer-size': '256 mb',
  'target-file-size': '32 mb',
  'num-sorted-run.compaction-trigger': '5',
  'num-sorted-run.stop-trigger': '',
  'changelog-producer.row-deduplicate': 'false',
  'ignore-update-before': 'false',
  'continuous.discovery-interval': '',
  'snapshot.num-retained.min': '10',
  'snapshot.num-retained.max': '2147483647',
  'snapshot.time-retained': '1 h',
  'partition.expiration-time': '',
  'partition.expiration-strategy': 'values-time',
  'partition.expiration-check-interval': '1 h',
  'partition.expiration-max-num': '100',
  'partition.timestamp-formatter': '',
  'partition.timestamp-pattern': '',
  'record-level.expire-time': '',
  'record-level.time-field': '',
  'consumer.expiration-time': '',
  'compaction.min.file-num': '5',
  'dynamic-bucket.target-row-num': '2000000',
  'dynamic-bucket.max-buckets': '-1',
};

export const FIELD_OPTION =
  /^fields\.(?:default-aggregate-function|(.+)\.(?:aggregate-function|ignore-retract|sequence-group|list-agg-delimiter|distinct))$/;

export type OptionName = keyof typeof FIXED_OPTIONS | keyof typeof TUNING_OPTIONS;
/** Millrace acts on these where another engine has stored them, and a program cannot give them. */
type ForeignOption =
  | 'delete.force-produce-changelog'
  | 'streaming-read-overwrite'
  | 'streaming-read-append-overwrite'
  | 'deletion-vectors.merge-on-read'
  | 'index-file-in-data-file-dir';
type AnyOption = OptionName | ForeignOption | `fields.${string}`;

const DEFAULTS: Options = { ...FIXED_OPTIONS, ...TUNING_OPTIONS };

/** Names that Paimon still reads where the option itself is not set. */
const FORMER_NAMES: Readonly<Record<string, readonly string[]>> = {
  'ignore-delete': ['first-row.ignore-delete', 'deduplicate.ignore-delete', 'partial-update.ignore-delete'],
  'write-only': ['write.compaction-skip'],
};

/** By name, the one value that is supported, or '' if none is. */
const UNREADABLE: Options = {
  type: 'table',
  'file.format': 'parquet',
  'file.format.per.level': '',
  'changelog-file.format': 'parquet',
  'manifest.format': 'avro',
  'bucket-function.type': 'default',
  branch: 'main',
  'scan.fallback-branch': '',
  'scan.primary-branch': '',
  'chain-table.enabled': 'false',
  'data-file.path-directory': '',
  'data-file.external-paths': '',
  'sequence.snapshot-ordering': 'false',
  'partial-update.remove-record-on-sequence-group': '',
  'pk-clustering-override': 'false',
  'row-tracking.enabled': 'false',
  'data-evolution.enabled': 'false',
  'query-auth.enabled': 'false',
};

const UNWRITABLE: Options = {
  'deletion-vectors.enabled': 'false',
  'rowkind.field': '',
  'changelog-producer.row-deduplicate-ignore-fields': '',
  'changelog.time-retained': '',
  'changelog.num-retained.min': '',
  'changelog.num-retained.max': '',
  'tag.automatic-creation': 'none',
  'commit.callbacks': '',
  'log.system': 'none',
  'metastore.partitioned-table': 'false',
  'metadata.iceberg.storage': 'disabled',
  'pk-vector.index.columns': '',
  'pk-btree.index.columns': '',
  'pk-bitmap.index.columns': '',
  'pk-full-text.index.columns': '',
};

/** By name, the value which says that a catalog decides which commit wins. */
const MANAGED: Options = { metastore: 'rest', 'lock.enabled': 'true' };

function refuseManaged(options: Options): void {
  const name = Object.keys(MANAGED).find((each) => options[each]?.toLowerCase() === MANAGED[each]);
  if (name === undefined) return;
  throw new MillraceError(
    `It has '${name}' = ${show(options[name])}, so a catalog manages its snapshots, and could lose those that ` +
      'Millrace adds. Write to a table of its own, and copy the rows with an engine that uses the catalog.',
  );
}

export function refuseUnsupported(options: Options, use: 'read' | 'write'): void {
  if (use === 'write') refuseManaged(options);
  for (const [name, supported] of Object.entries(use === 'read' ? UNREADABLE : UNWRITABLE)) {
    const value = options[name];
    if (!value || value.toLowerCase() === supported) continue;
    const advice = name.endsWith('file.format') ? ' Copy it to a table of Parquet files with Flink or Spark.' : '';
    throw new MillraceError(`It has '${name}' = ${show(value)}, and Millrace cannot ${use} such a table.${advice}`);
  }
}

/** For the options that a program gives. It may say that a table has deletion vectors, to read it. */
export function refuseUndeclarable(options: Options): void {
  refuseUnsupported(options, 'read');
  refuseUnsupported({ ...options, 'deletion-vectors.enabled': '' }, 'write');
}

const DURATION_UNITS: readonly [RegExp, number][] = [
  [/^(?:ms|milli(?:second)?s?|)$/, 1],
  [/^(?:s|sec(?:ond)?s?)$/, 1000],
  [/^(?:m|min(?:ute)?s?)$/, 60_000],
  [/^(?:h|hours?)$/, 3_600_000],
  [/^(?:d|days?)$/, 86_400_000],
];

const SIZE_UNITS: readonly [RegExp, number][] = [
  [/^(?:b|bytes|)$/, 1],
  [/^(?:kb?|kibibytes)$/, 2 ** 10],
  [/^(?:mb?|mebibytes)$/, 2 ** 20],
  [/^(?:gb?|gibibytes)$/, 2 ** 30],
];

/** Undefined unless the text is a whole number with one of the units. */
function measure(text: string, units: readonly [RegExp, number][]): number | undefined {
  const [, number, unit] = /^(\d+)\s*([a-z]*)$/.exec(text.trim().toLowerCase()) ?? [];
  const factor = unit === undefined ? undefined : units.find(([names]) => names.test(unit))?.[1];
  return factor && Number(number) * factor;
}

/** A duration as Flink and Paimon spell it, or undefined if the text is none. */
export function measuredMs(text: string): number | undefined {
  return measure(text, DURATION_UNITS);
}

/** Each reader gives the default of an option that is not set, and refuses a value that is not of its kind. */
export class OptionReader {
  constructor(readonly all: Options) {}

  text(name: AnyOption): string {
    const { all } = this;
    return all[name] ?? FORMER_NAMES[name]?.map((former) => all[former]).find(Boolean) ?? DEFAULTS[name] ?? '';
  }

  list(name: AnyOption): string[] {
    return namesIn(this.text(name));
  }

  choice<const Choice extends string>(name: AnyOption, choices: readonly Choice[]): Choice {
    const choice = choices.find((each) => each === this.text(name).toLowerCase());
    return choice ?? this.refuse(name, `Millrace supports ${choices.filter(Boolean).join(', ')}`);
  }

  flag(name: AnyOption): boolean {
    return this.choice(name, ['true', 'false', '']) === 'true';
  }

  count(name: OptionName, otherwise: number = 0): number {
    const count = Number(this.text(name) || otherwise);
    return Number.isInteger(count) && count > 0 ? count : this.refuse(name, 'Give it a whole number above 0');
  }

  durationMs(name: OptionName): number | undefined {
    const text = this.text(name);
    if (text === '') return undefined;
    return measuredMs(text) ?? this.refuse(name, "Give it a duration such as '7d', '1 h' or '30 min'");
  }

  sizeBytes(name: OptionName): number {
    return measure(this.text(name), SIZE_UNITS) || this.refuse(name, "Give it a size such as '64 mb'");
  }

  refuse(name: AnyOption, advice: string): never {
    throw new MillraceError(`The option '${name}' is ${show(this.text(name))}. ${advice}.`);
  }
}

export function namesIn(list: string): string[] {
  return list.split(',').flatMap((name) => name.trim() || []);
}
