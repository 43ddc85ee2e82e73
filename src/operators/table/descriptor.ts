import { show } from '../../base/errors.js';
import type { OperatorType, RecordCheck } from '../../plan/descriptor.js';
import type { LogicalStep } from '../../plan/logical.js';
import { inputIdsOf } from '../../plan/logical.js';
import { fieldOf, foldVersions, namedAggregates, readsOf } from '../shared/aggregates.js';
import { fieldCheckOf } from '../shared/aggregation.js';
import { ttlText, WAITING_RECORDS } from '../shared/words.js';
import { loweredJoin } from '../table-join/descriptor.js';
import { boundsOf } from '../window/schema.js';
import { combinerOf } from './combining.js';
import { FINAL_OUTPUT } from './final-rows.js';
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
  kind: 'table',
  lower: (step) => (step.merge.kind === 'join' ? loweredJoin(step, step.merge) : [step]),
  describe(step, readers) {
    const { merge, order, ttl, key } = step;
    const columns = columnsOf(step);
    const settings = settingsOf(step);
    const isGroup = merge.kind === 'groupBy';
    const aggregates = 'columns' in merge ? namedAggregates(columns) : undefined;
    const builtFrom = groupedTableOf(step) || merge.kind === 'join' ? inputIdsOf(step.partOf ?? step) : undefined;
    const description = describeTable({ settings, aggregates, builtFrom });
    const givesFinalRows = readers.some(({ route }) => route.output === FINAL_OUTPUT);
    const combiner = combinerOf(step, readers);
    const groupings = readers.flatMap(({ step: reader }) =>
      isTable(reader) && groupedTableOf(reader) ? [reader] : [],
    );
    return {
      schema: {
        settings,
        description,
        aggregates,
        layout: { ttl: ttl?.clock, keepsHistory: readers.some(({ route }) => route.looksBack) } satisfies TableLayout,
        reads: merge.kind === 'latest' ? [{ field: fieldOf(merge.sequence) }] : readsOf(columns),
        builtFrom,
        mayBeKept: step.keptIn !== undefined,
      },
      misfitWith: () =>
        step.keptIn && {
          problem: 'its aggregates have changed, and it is kept outside the job',
          remedy: 'Undo that change, or keep the table in a new place',
        },
      versions: 'columns' in merge ? foldVersions(columns) : new Map([[ROWS, step]]),
      create: (context) => new TableOperator(step, groupings, context),
      partitioning: {
        checkPushed: () => pushCheckOf(step),
        ...(combiner && { combiner }),
        ...(isGroup && { unwrap: (record) => (record as Regrouping)['#after'] }),
      },
      // A group takes every change of its table, however late.
      time: {
        waitsForWatermark: order === 'event',
        expiresByWatermark: ttl?.clock === 'event',
        isClosedByEnd: (order === 'event' && !isGroup) || givesFinalRows,
        waitsForEnd: givesFinalRows,
      },
      upserts: {
        // Merging changes a session's bounds, so in a table with a row for each session the superseded ones would stay.
        needs: ({ mergesBy }) =>
          merge.kind === 'aggregate' || (mergesBy && key.some((field) => !mergesBy.includes(field))) ? 'last' : 'all',
      },
      // A rebuild drops the auxiliary state of single aggregates, and the changes that wait for the watermark.
      state: { isReadable: true, kept: keptTableOf(step), droppedOnRebuild: / of aggregate \d+$|#waiting$/ },
      words: {
        summary: description + ttlText(ttl) + (step.keptIn ? ', kept outside' : ''),
        contents: 'its rows',
        unbounded: {
          states: unboundedRowsOf(step),
          remedy: `Give the table ${show((groupedTableOf(step) ?? step).id)} a \`ttl\`, unless its keys are few.`,
        },
        unkept: unkeptPartOf(step, readers.length > 0),
      },
      // A group cannot skip a whole change: it would keep the old row, and later retract one that it never added.
      ...((isGroup || builtFrom) && { afterThrow: 'own' }),
    };
  },
};

export function isTable(step: LogicalStep): step is TableStep {
  return step.kind === 'keyed' && step.type === TABLE;
}

function settingsOf({ merge, order }: TableStep): TableSettings {
  const window = merge.kind === 'groupBy' ? merge.window : undefined;
  return {
    merge: merge.kind === 'latest' && merge.sequence !== undefined ? 'latest by sequence' : merge.kind,
    order,
    window: window && { bounds: boundsOf(window.spec), time: fieldOf(window.time) },
    sides: merge.kind === 'join' ? merge.sides : undefined,
    ...(merge.kind === 'groupBy' && merge.isOfChanges && { fixed: Object.keys(merge.columns).sort() }),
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
  // The results of a join go with the rows of its tables, which have warnings of their own.
  if (step.ttl !== undefined || step.merge.kind === 'join') return [];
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
  if (merge.kind === 'join') return isRead ? 'the rows of' : undefined;
  if (keptIn === undefined) return 'the rows of';
  return merge.kind === 'latest' && merge.sequence && merge.deleteIf
    ? 'the sequence numbers of deleted rows in'
    : undefined;
}
