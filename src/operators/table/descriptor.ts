import { show } from '../../base/errors.js';
import type { OperatorType, RecordCheck } from '../../plan/descriptor.js';
import type { LogicalStep } from '../../plan/logical.js';
import { accessorOf, fieldOf, foldVersions, namedAggregates, readsOf } from '../shared/aggregates.js';
import { fieldCheckOf } from '../shared/aggregation.js';
import { ttlText, WAITING_RECORDS } from '../shared/words.js';
import { sequenceOf } from './merge.js';
import {
  columnsOf,
  describeTable,
  groupedTableOf,
  keptTableOf,
  type Regrouping,
  ROWS,
  type TableLayout,
  type TableSettings,
  type TableStep,
} from './step.js';
import { TableOperator } from './table.js';

export const TABLE: OperatorType<TableStep> = {
  name: 'table',
  describe(step, readers) {
    const { merge, order, ttl, key } = step;
    const columns = columnsOf(step);
    const settings = settingsOf(step);
    const isGroup = merge.kind === 'groupBy';
    const groupings = readers.flatMap(({ step: reader }) =>
      isTable(reader) && groupedTableOf(reader) ? [reader] : [],
    );
    return {
      schema: {
        settings,
        description: describeTable(settings),
        layout: { ttl: ttl?.clock, keepsHistory: readers.some(({ route }) => route.looksBack) } satisfies TableLayout,
        reads: merge.kind === 'latest' ? [{ field: fieldOf(merge.sequence) }] : readsOf(columns),
        builtFrom: settings.grouped?.table,
        mayBeKept: step.keptIn !== undefined,
      },
      versions: 'columns' in merge ? foldVersions(columns) : new Map([[ROWS, step]]),
      create: (context) => new TableOperator(step, groupings, context),
      partitioning: {
        checkPushed: () => pushCheckOf(step),
        ...(isGroup && { unwrap: (record) => (record as Regrouping)['#after'] }),
      },
      // A group takes every change of its table, however late.
      time: {
        waitsForWatermark: order === 'event',
        expiresByWatermark: ttl?.clock === 'event',
        isClosedByEnd: order === 'event' && !isGroup,
      },
      upserts: {
        // Merging changes a session's bounds, so in a table with a row for each session the superseded ones would stay.
        needs: ({ mergesBy }) =>
          merge.kind === 'aggregate' || (mergesBy && key.some((field) => !mergesBy.includes(field))) ? 'last' : 'all',
      },
      // A rebuild drops the auxiliary state of single aggregates, and the changes that wait for the watermark.
      state: { isReadable: true, kept: keptTableOf(step), droppedOnRebuild: / of aggregate \d+$|#waiting$/ },
      words: {
        summary: describeTable(settings) + ttlText(ttl) + (step.keptIn ? ', kept outside' : ''),
        contents: 'its rows',
        unbounded: {
          states: unboundedRowsOf(step),
          remedy: `Give the table ${show((groupedTableOf(step) ?? step).id)} a \`ttl\`, unless its keys are few.`,
        },
        unkept: unkeptPartOf(step, readers.length > 0),
      },
      // A group cannot skip a whole change: it would keep the old row, and later retract one that it never added.
      ...(isGroup && { afterThrow: 'own' }),
    };
  },
};

export function isTable(step: LogicalStep): step is TableStep {
  return step.kind === 'keyed' && step.type === TABLE;
}

function settingsOf(step: TableStep): TableSettings {
  const { merge, order } = step;
  if (!('columns' in merge))
    return {
      merge: merge.kind === 'latest' && merge.sequence !== undefined ? 'latest by sequence' : merge.kind,
      order,
    };
  const table = groupedTableOf(step)?.id;
  const fields = Object.values(merge.columns).flatMap((column) => fieldOf(accessorOf(column)) ?? []);
  return {
    merge: merge.kind,
    order,
    aggregates: namedAggregates(merge.columns),
    grouped: table === undefined ? undefined : { table, fields },
  };
}

function pushCheckOf(step: TableStep): RecordCheck {
  const sequence = step.merge.kind === 'latest' ? fieldOf(step.merge.sequence) : undefined;
  if (sequence === undefined) return fieldCheckOf(columnsOf(step));
  return (record) => {
    const found = sequenceOf(record, sequence);
    return typeof found === 'string' ? found : undefined;
  };
}

function unboundedRowsOf(step: TableStep): string[] {
  if (step.ttl !== undefined) return [];
  const table = groupedTableOf(step);
  // A group is deleted with its last row, so groups are bounded if the table's rows are.
  if (table !== undefined) return unboundedRowsOf(table).length > 0 ? ['the groups'] : [];
  const { merge } = step;
  if (merge.kind !== 'latest' || merge.deleteIf === undefined) return ['the rows'];
  const rows = 'the rows that no record deletes';
  return merge.sequence === undefined ? [rows] : [rows, 'the sequence numbers of deleted rows'];
}

function unkeptPartOf({ merge, order, keptIn }: TableStep, isRead: boolean): string | undefined {
  if (order === 'event') return WAITING_RECORDS;
  // Groups are rebuilt from the table's rows, and a reader of their changes would mistake that for new changes.
  if (merge.kind === 'groupBy') return isRead ? 'the groups of' : undefined;
  if (keptIn === undefined) return 'the rows of';
  return merge.kind === 'latest' && merge.sequence && merge.deleteIf
    ? 'the sequence numbers of deleted rows in'
    : undefined;
}
