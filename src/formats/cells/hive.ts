/** The names of Hive-style partition folders, such as `day=2024-01-31`. */

const NULL_PARTITION = '__HIVE_DEFAULT_PARTITION__';

/**
 * All but letters, digits, `_`, `-` and `.`. Of dots, the last character, which Windows drops, and one that would let
 * a glob take the folder for a file.
 */
const UNSAFE = /[^\w.-]+|\.(?=$|(?:csv|jsonl|parquet)$)/gi;
/** Text that some reader takes for null. */
const LIKE_NULL = new RegExp(`^(?:null|${NULL_PARTITION})$`, 'i');

function percentEncoded(text: string): string {
  return Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');
}

export function folderOf(field: string, value: string | null): string {
  if (value === null) return `${field}=${NULL_PARTITION}`;
  if (LIKE_NULL.test(value)) return `${field}=${percentEncoded(value[0]!)}${value.slice(1)}`;
  return `${field}=${value.replace(UNSAFE, percentEncoded)}`;
}

/** Another name for the same value, which differs in more than case from the name of any other. */
export function caseless(folder: string): string {
  const [field, value] = parseFolder(folder)!;
  return value === null ? folder : `${field}=${percentEncoded(value)}`;
}

/** Undefined if it is no partition's folder. */
export function parseFolder(folder: string): [field: string, value: string | null] | undefined {
  const at = folder.indexOf('=');
  if (at < 1) return undefined;
  const decoded = (text: string): string =>
    text.replace(/(?:%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
  const value = folder.slice(at + 1);
  return [decoded(folder.slice(0, at)), value === NULL_PARTITION ? null : decoded(value)];
}
