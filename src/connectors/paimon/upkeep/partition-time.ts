/** The time that a partition's age counts from, as a wall clock showed it. */
import { midnightMs, timeOfDayMs } from '../../../formats/cells/time-text.js';
import type { Tree } from '../contents.js';
import { deserializeRow } from '../format/binary-row.js';
import { partitionText } from '../format/paths.js';
import type { Schema } from '../format/schema.js';

const PARTS: Readonly<Record<string, string>> = {
  ...{ yyyy: '(?<year>\\d{4})', uuuu: '(?<year>\\d{4})', MM: '(?<month>\\d\\d)', M: '(?<month>\\d\\d?)' },
  ...{ dd: '(?<day>\\d\\d)', d: '(?<day>\\d\\d?)', HH: '(?<hour>\\d\\d)', H: '(?<hour>\\d\\d?)' },
  ...{ mm: '(?<minute>\\d\\d)', ss: '(?<second>\\d\\d)' },
};
const USUAL =
  /^(?<year>\d{4})-(?<month>\d\d?)-(?<day>\d\d?)(?: (?<hour>\d\d?):(?<minute>\d\d?):(?<second>\d\d?)(?:\.\d+)?)?$/;

/** Gives the time of the partition that has these trees, or NaN, which never expires, if its values are no time. */
export type PartitionClock = (trees: readonly Tree[]) => number;

export function expiresByUpdate({ options }: Schema): boolean {
  return options.choice('partition.expiration-strategy', ['values-time', 'update-time']) === 'update-time';
}

/** Undefined if the table's partitions do not expire. */
export function partitionClockOf(schema: Schema): PartitionClock | undefined {
  const { options, partition } = schema;
  if (options.durationMs('partition.expiration-time') === undefined) return undefined;
  if (partition.length === 0)
    options.refuse('partition.expiration-time', 'The table has no partitions: give it `partitionBy`');
  if (expiresByUpdate(schema)) {
    return (trees) =>
      trees
        .flatMap(({ files }) => files)
        .reduce((last, { _FILE }) => Math.max(last, _FILE._CREATION_TIME ?? Number.NaN), 0);
  }
  const format = formatOf(schema);
  const pattern = options.text('partition.timestamp-pattern') || `$${partition[0]!.name}`;
  const longestFirst = partition.toSorted((a, b) => b.name.length - a.name.length);
  if (!partition.some(({ name }) => pattern.includes(`$${name}`))) {
    options.refuse('partition.timestamp-pattern', "Name the partition's columns in it, as in '$day $hour:00:00'");
  }
  return ([tree]) => {
    const cells = deserializeRow(partition, tree!.partition);
    const text = longestFirst.reduce(
      (filled, column) => filled.replaceAll(`$${column.name}`, () => partitionText(column, cells[column.place]!, true)),
      pattern,
    );
    const { year, month = 1, day = 1, hour = 0, minute = 0, second = 0 } = format.exec(text)?.groups ?? {};
    return (
      midnightMs(Number(year), Number(month), Number(day)) + timeOfDayMs(Number(hour), Number(minute), Number(second))
    );
  };
}

function formatOf({ options }: Schema): RegExp {
  const formatter = options.text('partition.timestamp-formatter');
  if (formatter === '') return USUAL;
  const refuse = (): never =>
    options.refuse(
      'partition.timestamp-formatter',
      'Millrace supports yyyy, and MM, dd, HH, mm and ss, each at most once',
    );
  const source = formatter.replace(/'([^']*)'|([a-z])\2*|./gis, (part, quoted?: string, letter?: string) =>
    letter ? (PARTS[part] ?? refuse()) : (quoted ?? part).replace(/[^a-z\d]/gi, '\\$&'),
  );
  const names: string[] = source.match(/\?<\w+>/g) ?? [];
  return names.includes('?<year>') && new Set(names).size === names.length ? new RegExp(`^${source}$`) : refuse();
}
