/** A table as a job's source, and as a plain iterable. */

import { crc32 } from 'node:zlib';
import { checkOptions } from '../../../base/check.js';
import { MillraceError, show } from '../../../base/errors.js';
import type { ConnectorContext, Read, Source } from '../../../contracts/connector.js';
import type { Declaration, Opened } from '../declaration.js';
import { type SchemaFile, schemaPath } from '../format/schema.js';
import {
  checkPosition,
  checkUpToDate,
  followedOn,
  POSITION_VERSION,
  type Split,
  type StoredPosition,
} from '../stored/position.js';
import type { Table } from '../table.js';
import type { FollowOptions } from '../types.js';
import { oneByOne } from './one-by-one.js';
import { type Chunk, checkNotRolledBack, chooseSnapshot, type Owns, TableReader } from './reader.js';

/** Each open split has files in memory. */
const MAX_SPLITS = 16;
/** A split's name says all that its reader needs, so that every worker and every restart reads one snapshot. */
const SPLIT_NAME = /^snapshot (\d+), part (\d+) of (\d+)$/;

type Options = Partial<FollowOptions>;

interface Attempt extends Opened {
  readonly reader: TableReader;
  /** The time in the table's first schema. */
  readonly createdMs: number | undefined;
}

export function checkReadOptions(method: string, options: Options): Options {
  checkOptions(method, options, ['snapshot', 'at', 'follow', 'until']);
  const { snapshot, at, follow, until } = options;
  for (const [name, value] of Object.entries({ snapshot, at, until })) {
    if (value === undefined || (Number.isSafeInteger(value) && value >= 0)) continue;
    throw new MillraceError(
      `\`${name}\` is ${show(value)}. Give it ${name === 'at' ? 'milliseconds since 1970' : "a snapshot's id"}.`,
    );
  }
  if (snapshot !== undefined && at !== undefined)
    throw new MillraceError(`Give ${method} \`snapshot\` or \`at\`, not both.`);
  if (until !== undefined && !follow)
    throw new MillraceError('`until` needs `follow: true`. To read one snapshot, give `snapshot`.');
  return options;
}

function recordsOf({ tuples, snapshot }: Chunk, { rows }: Opened, { follow }: Options): unknown[] {
  return tuples.map((tuple) => (follow ? rows.changeOf(tuple, snapshot) : rows.rowOf(tuple)));
}

export function readRows(declaration: Declaration, options: Options, signal?: AbortSignal): AsyncIterator<unknown> {
  return oneByOne(readBatches(declaration, options, signal));
}

async function* readBatches(
  declaration: Declaration,
  options: Options,
  signal?: AbortSignal,
): AsyncGenerator<unknown[]> {
  const opened = await declaration.open(signal);
  const start = await chooseSnapshot(opened.table, options);
  for await (const chunk of new TableReader(opened.table, options).read(start, () => true)) {
    yield recordsOf(chunk, opened, options);
  }
}

export class PaimonSource implements Source<unknown, StoredPosition> {
  private readonly attempts = new WeakMap<AbortSignal, Promise<Attempt>>();

  constructor(
    private readonly declaration: Declaration,
    private readonly options: Options,
  ) {}

  async reconcile(
    stored: readonly Split[],
    context: ConnectorContext & { isFinished: boolean },
  ): Promise<readonly Split[]> {
    const { options } = this;
    if (stored.length === 0) {
      // A follower that began anew after a crash would miss the changes in between.
      const names = options.follow && options.snapshot === undefined ? await this.splits(context, []) : [];
      return names.map((name) => ({ name, position: undefined, isDone: false }));
    }
    const resumed = { ...(await this.open(context.signal)), start: parse(stored[0]!.name).snapshot };
    for (const { position } of stored) {
      checkPosition(resumed, position);
      if (position !== undefined) await checkNotRolledBack(resumed.table, position);
    }
    if (options.follow) return followedOn(resumed, stored, options.until ?? Infinity);
    await checkUpToDate(resumed, context.isFinished, options);
    return stored;
  }

  async splits({ signal }: ConnectorContext, known: readonly string[]): Promise<string[]> {
    const { table } = await this.open(signal);
    const stored = known[0] ? parse(known[0]) : undefined;
    const snapshot = stored?.snapshot ?? (await chooseSnapshot(table, this.options));
    const parts = stored?.parts ?? Math.min(await countParts(table, snapshot, this.options), MAX_SPLITS);
    return Array.from({ length: parts }, (_, i) => `snapshot ${snapshot}, part ${i + 1} of ${parts}`);
  }

  async *read(
    split: string,
    from: StoredPosition | undefined,
    { signal }: ConnectorContext,
  ): AsyncGenerator<Read<unknown, StoredPosition>> {
    const opened = await this.open(signal);
    const { snapshot, part, parts } = parse(split);
    checkPosition({ ...opened, start: snapshot }, from);
    for await (const chunk of opened.reader.read(snapshot, ownerOf(opened.table, part, parts), from)) {
      const locate = (): string => `${opened.table.location}, snapshot ${chunk.snapshot}`;
      yield {
        records: recordsOf(chunk, opened, this.options),
        position: { ...chunk.position, version: POSITION_VERSION, tableCreatedMs: opened.createdMs },
        pending: Number(!chunk.isCaughtUp),
        locate,
      };
    }
  }

  private open(signal: AbortSignal): Promise<Attempt> {
    if (!this.attempts.has(signal)) this.attempts.set(signal, this.attempt(signal));
    return this.attempts.get(signal)!;
  }

  private async attempt(signal: AbortSignal): Promise<Attempt> {
    const opened = await this.declaration.open(signal);
    const { table } = opened;
    const first = table.schema.id === 0 ? table.schema.file : await table.folder.readJson<SchemaFile>(schemaPath(0));
    return { ...opened, reader: new TableReader(table, this.options), createdMs: first?.timeMillis };
  }
}

/**
 * Into how many parts the table's rows divide. A dynamic bucket's follower is not divided: an overwrite can move a key to
 * another bucket, and its changes must stay in order. Nor is that of a table with no buckets, which keeps its commits' order.
 */
async function countParts(table: Table, snapshot: number, { follow }: Options): Promise<number> {
  const { buckets, isDynamic } = table.schema;
  if (buckets > 0 || follow) return Math.max(buckets, 1);
  const { files } = await table.contentsAt(snapshot);
  return files.reduce((most, { _BUCKET }, i) => Math.max(most, (isDynamic ? _BUCKET : i) + 1), 1);
}

function ownerOf({ schema }: Table, part: number, parts: number): Owns {
  return ({ _BUCKET, _FILE }) => (schema.isUnbucketed ? crc32(_FILE._FILE_NAME) : _BUCKET) % parts === part - 1;
}

function parse(split: string): { snapshot: number; part: number; parts: number } {
  const [, snapshot, part, parts] = (SPLIT_NAME.exec(split) ?? []).map(Number);
  if (parts !== undefined) return { snapshot: snapshot!, part: part!, parts };
  throw new MillraceError(
    `The checkpoint has the split ${show(split)}, of another kind of source. Give this one a new id.`,
  );
}
