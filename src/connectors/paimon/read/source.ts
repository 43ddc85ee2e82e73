/** A table as a job's source, and as a plain iterable. */

import { checkOptions } from '../../../core/check.js';
import type { ConnectorContext, Read, Source } from '../../../core/connector.js';
import { MillraceError, show } from '../../../core/errors.js';
import type { Declaration, Opened } from '../declaration.js';
import type { FollowOptions } from '../types.js';
import { type Chunk, chooseSnapshot, type Position, TableReader } from './reader.js';

/** Each open split has files in memory. */
const MAX_SPLITS = 16;
/** A split's name says all that its reader needs, so that every worker and every restart reads one snapshot. */
const SPLIT_NAME = /^snapshot (\d+), part (\d+) of (\d+)$/;

type Options = Partial<FollowOptions>;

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

export async function* readRows(
  declaration: Declaration,
  options: Options,
  signal?: AbortSignal,
): AsyncGenerator<unknown> {
  const opened = await declaration.open(signal);
  const start = await chooseSnapshot(opened.table, options);
  for await (const chunk of new TableReader(opened.table, options).read(start, () => true)) {
    yield* recordsOf(chunk, opened, options);
  }
}

export class PaimonSource implements Source<unknown, Position> {
  private readonly attempts = new WeakMap<AbortSignal, Promise<Opened & { readonly reader: TableReader }>>();

  constructor(
    private readonly declaration: Declaration,
    private readonly options: Options,
  ) {}

  async splits({ signal }: ConnectorContext, known: readonly string[]): Promise<string[]> {
    const { table } = await this.open(signal);
    const { snapshot, parts } = known[0]
      ? parse(known[0])
      : { snapshot: await chooseSnapshot(table, this.options), parts: Math.min(table.schema.buckets, MAX_SPLITS) };
    return Array.from({ length: parts }, (_, i) => `snapshot ${snapshot}, part ${i + 1} of ${parts}`);
  }

  async *read(
    split: string,
    from: Position | undefined,
    { signal }: ConnectorContext,
  ): AsyncGenerator<Read<unknown, Position>> {
    const opened = await this.open(signal);
    const { snapshot, part, parts } = parse(split);
    for await (const chunk of opened.reader.read(snapshot, (bucket) => bucket % parts === part - 1, from)) {
      const locate = (): string => `${opened.table.location}, snapshot ${chunk.snapshot}`;
      yield {
        records: recordsOf(chunk, opened, this.options),
        position: chunk.position,
        pending: Number(!chunk.isCaughtUp),
        locate,
      };
    }
  }

  private open(signal: AbortSignal): Promise<Opened & { readonly reader: TableReader }> {
    if (!this.attempts.has(signal)) {
      const opening = this.declaration.open(signal);
      this.attempts.set(
        signal,
        opening.then((opened) => ({ ...opened, reader: new TableReader(opened.table, this.options) })),
      );
    }
    return this.attempts.get(signal)!;
  }
}

function parse(split: string): { snapshot: number; part: number; parts: number } {
  const [, snapshot, part, parts] = (SPLIT_NAME.exec(split) ?? []).map(Number);
  if (parts !== undefined) return { snapshot: snapshot!, part: part!, parts };
  throw new MillraceError(
    `The checkpoint has the split ${show(split)}, of another kind of source. Give this one a new id.`,
  );
}
