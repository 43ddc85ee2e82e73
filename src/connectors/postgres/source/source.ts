/**
 * A source that follows has always given the job the rows up to some key, as they were at some point in the log. A
 * snapshot dies with its connection, so a start that has rows left to read goes like this:
 *
 * 1. It takes a new snapshot, whose place in the log is known.
 * 2. It reads the log up to that place, and passes on only the changes of the rows that the job has.
 * 3. It reads the remaining rows from the snapshot, and then all changes.
 *
 * A checkpoint may fall anywhere in that, and no row or change comes twice.
 */

import { outlasting } from '../../../base/async/outage-retry.js';
import { MillraceError, show } from '../../../base/errors.js';
import type { ConnectorContext, Read, Source, SplitState } from '../../../contracts/connector.js';
import type { Connection } from '../connection.js';
import { checkPosition, checkSameKey, POSITION_VERSION, type Position, READ_ANEW } from '../stored/position.js';
import { Log } from './log.js';
import { checkNewPublication, defaultPublicationOf, publish } from './publication.js';
import { Scan } from './scan.js';
import { checkFollowable, checkServer } from './set-up.js';
import type { SourceSettings } from './settings.js';
import { connectForReplication, exportSnapshot, prepareSlot } from './slot.js';
import { describeSource, fieldsOf, keyTypesOf, type SourceTable } from './table.js';

type Reads = AsyncGenerator<Read<unknown, Position>>;

export class PostgresSource implements Source<unknown, Position> {
  readonly #settings: SourceSettings;
  #log: Log | undefined = undefined;

  constructor(settings: SourceSettings) {
    this.#settings = settings;
  }

  reconcile(stored: readonly SplitState<Position>[]): readonly SplitState<Position>[] {
    const { table, follow } = this.#settings;
    for (const { name, position } of stored) {
      if (name !== table) throw new MillraceError(`The source has read ${show(name)}, and not ${table}. ${READ_ANEW}`);
      if (position !== undefined) checkPosition(position, follow !== undefined);
    }
    return stored;
  }

  splits(): string[] {
    return [this.#settings.table];
  }

  /** After an outage it connects again, and goes on from its last read. */
  async *read(_: string, from: Position | undefined, { signal }: ConnectorContext): Reads {
    const { server, table } = this.#settings;
    let position = from;
    let reads: Reads | undefined;
    const next = (): ReturnType<Reads['next']> => {
      reads ??= this.#attempt(position, signal);
      return reads.next().catch((error: unknown) => {
        reads = undefined;
        throw error;
      });
    };
    try {
      for (;;) {
        const { done, value } = await outlasting(server.service, `read the table ${table}`, signal, next);
        if (done) return;
        position = value.position;
        yield value;
      }
    } finally {
      await reads?.return(undefined);
    }
  }

  committed(_: string, { log }: Position): void {
    if (log !== null) this.#log?.confirm(log.lsn);
  }

  retainedBytes(): number | undefined {
    return this.#log?.watch.slot?.retainedBytes;
  }

  async *#attempt(from: Position | undefined, signal: AbortSignal): Reads {
    const { server, follow, fields } = this.#settings;
    const attempt = new AbortController();
    const abort = (): void => attempt.abort(signal.reason);
    signal.addEventListener('abort', abort);
    try {
      const connection = await server.connect(attempt.signal);
      const table = await describeSource(connection, this.#settings.table);
      if (follow !== undefined) yield* this.#follow(connection, table, from, attempt);
      else if (from?.lastKey !== null) {
        if (from !== undefined) checkSameKey(from, table.name, table.key);
        const wanted = await fieldsOf(connection, table, fields);
        yield* (await Scan.open(connection, table)).read(wanted, from?.lastKey, null);
      }
    } catch (error) {
      throw attempt.signal.aborted ? attempt.signal.reason : error;
    } finally {
      signal.removeEventListener('abort', abort);
      attempt.abort();
    }
  }

  async *#follow(control: Connection, table: SourceTable, from: Position | undefined, attempt: AbortController): Reads {
    const settings = this.#settings;
    const { server, follow } = settings;
    const version = await checkServer(control, from === undefined);
    const wanted = await fieldsOf(control, table, settings.fields);
    checkFollowable(table, settings);
    await control.query('SET row_security = off');
    const replication = await connectForReplication(server, attempt.signal);
    const system = (await replication.cells('IDENTIFY_SYSTEM'))[0]![0]!;
    if (from !== undefined && from.log!.system !== system) {
      throw new MillraceError(`${server.service.name} is not the server that the source has read. ${READ_ANEW}`);
    }
    const publication = follow!.publication ?? from?.log?.publication ?? defaultPublicationOf(table);
    let listing = from?.log?.listing;
    if (listing === undefined) {
      // The log is decoded with the catalog of its time, so the publication has to be older than the snapshot.
      await publish(control, table, publication, version);
      listing = await checkNewPublication(control, table, publication, wanted);
      await prepareSlot(control, replication, follow!.slot);
    }
    const rest = from?.lastKey === null ? undefined : await this.#openSnapshot(table, attempt.signal);
    const leaves = table.leaves.map(({ oid }) => oid);
    const facts = { system, table: table.oid, leaves, listing, keyTypes: keyTypesOf(table) };
    const start = { ...(from?.log ?? { ...facts, lsn: rest!.lsn, changes: 0 }), publication };
    const position = { version: POSITION_VERSION, key: table.key, lastKey: null, ...from, log: start };
    const log = new Log({ settings, control, replication, attempt }, table, position);
    this.#log = log;
    await log.start();
    if (rest !== undefined) {
      if (from !== undefined) yield* log.read(from.lastKey, rest.lsn);
      const fields = await fieldsOf(control, log.watch.table, settings.fields);
      yield* rest.scan.read(fields, from?.lastKey ?? undefined, log.point);
    }
    yield* log.read(null);
  }

  async #openSnapshot(table: SourceTable, signal: AbortSignal): Promise<{ scan: Scan; lsn: bigint }> {
    const { server } = this.#settings;
    const [exporter, importer] = await Promise.all([connectForReplication(server, signal), server.connect(signal)]);
    const { lsn, snapshot } = await exportSnapshot(exporter);
    const scan = await Scan.open(importer, table, snapshot);
    exporter.close();
    return { scan, lsn };
  }
}
