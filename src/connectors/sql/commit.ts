/**
 * Each transaction locks the sink's marker, writes the rows that come after it, and moves it past them. So a commit
 * can be cut off or repeated anywhere. One transaction does it all, unless the table refuses a row: then they shrink
 * until that row stands alone. Savepoints would serve too, but DuckDB has none.
 */

import { redacted } from '../../base/async/outage-retry.js';
import { MillraceError, show } from '../../base/errors.js';
import type { ConnectorContext } from '../../contracts/connector.js';
import type { Database, Session, Table } from './database.js';
import { keyIdentityOf } from './keys.js';
import type { Settings } from './options.js';
import { statementsFor } from './statements.js';
import { COMMITS, Ledger, type Marker, REFUSED, type Refused, writtenTables } from './stored/ledger.js';
import { cellsOf, isDelete, type Output } from './stored/prepared.js';

export interface Target {
  readonly database: Database;
  readonly session: Session;
  readonly table: Table;
  readonly settings: Settings;
  readonly context: ConnectorContext;
}

export async function commit(target: Target, output: Output): Promise<void> {
  const { database, session, table, settings, context } = target;
  const ledger = new Ledger(session, table, { run: output.run, step: context.step });
  let refused: (Refused & { readonly index: number }) | undefined;
  for (let size = output.length, isDone = false; !isDone; ) {
    await database.begin(session);
    const from = rowsDone(await ledger.lock(database), output, target);
    if (from === output.length) {
      await session.query('ROLLBACK');
      return;
    }
    const aside = refused?.index === from ? refused : undefined;
    const to = aside ? from + 1 : Math.min(from + size, output.length);
    let isOpen = true;
    try {
      await (aside ? ledger.setAside(aside) : write(target, output, from, to));
      await ledger.write({ checkpoint: output.checkpoint, rowsLeft: output.length - to });
      await database.checkDurable?.(session, writtenTables(table, settings.setsAside));
      // A deferred constraint refuses only now, which ends the transaction too.
      isOpen = false;
      await session.query('COMMIT');
      isDone = to === output.length;
      if (!aside) size *= 2;
    } catch (error) {
      if (aside || !database.isRefusal(error)) throw error;
      if (isOpen) await session.query('ROLLBACK');
      size = Math.ceil((to - from) / 2);
      if (to - from > 1) continue;
      const reason = redacted((error as Error).message, database.service.secrets()).toWellFormed();
      refused = { ...rowAt(output, from), reason, index: from };
      if (!settings.setsAside) throw refusal(settings, refused);
    }
  }
}

async function write(
  { database, session, table, settings }: Target,
  output: Output,
  from: number,
  to: number,
): Promise<void> {
  const loader = table.takesBulk ? database.loaderOf?.(session, table) : undefined;
  for (const slice of output.slices(from, to)) {
    if (slice.key.length > 0) await loader?.finish();
    else if (await loader?.load(slice)) continue;
    const identityOf = await keyIdentityOf(database, session, table, slice);
    for (const { sql, rows, problemIfFound } of statementsFor(database, table, slice, identityOf, settings.isCopy)) {
      const found = await session.query(sql, [JSON.stringify(rows)]);
      if (problemIfFound !== undefined && found.length > 0) throw new MillraceError(problemIfFound);
    }
  }
  await loader?.finish();
}

function rowsDone({ checkpoint, rowsLeft }: Marker, output: Output, { settings, context }: Target): number {
  if (checkpoint === output.after && rowsLeft === 0) return 0;
  if (checkpoint === output.checkpoint && checkpoint > output.after) return output.length - rowsLeft;
  if (checkpoint > output.after) {
    // The user has asked to go back to an older checkpoint, which begins a new run.
    if (output.run !== context.run) return output.length;
    throw aheadOfJob(settings, checkpoint);
  }
  const found = checkpoint === 0 ? 'has no marker of it' : `stands at checkpoint ${checkpoint}`;
  throw new MillraceError(
    `Output is missing from ${settings.table}: this sink has committed checkpoint ${output.after}, but ${COMMITS} ` +
      `${found}. Was the database replaced, or restored from a backup? Bring back its latest state, or run the job ` +
      'again from a savepoint. To go on without that output, give the sink a new id and `discard` the old one.',
  );
}

export function aheadOfJob({ table }: Settings, checkpoint: number): MillraceError {
  return new MillraceError(
    `${table} has this sink's output up to checkpoint ${checkpoint}, which the job has not reached. Is its folder an ` +
      'old copy, or does a copy of it run too? Use the latest folder. To go on, and repeat that output, give the sink ' +
      'a new id and `discard` the old one.',
  );
}

function rowAt(output: Output, index: number): Omit<Refused, 'reason'> {
  const [slice] = output.slices(index, index + 1);
  const row = slice!.rows[0]!;
  return { isDelete: isDelete(slice!, row), cells: cellsOf(slice!, row) };
}

function refusal({ table }: Settings, { isDelete, cells, reason }: Refused): MillraceError {
  return new MillraceError(
    `The table ${table} refuses ${isDelete ? 'to delete ' : ''}a row (${reason}). The checkpoint holds it, so every ` +
      "start meets it again. Change the table or the rows in its way, or give the sink `onRefusal: 'set-aside'` to " +
      `put such rows in ${REFUSED}.`,
    { record: show(cells) },
  );
}
