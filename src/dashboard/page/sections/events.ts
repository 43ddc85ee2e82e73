/** What has happened lately, the latest first, and the job's own figures. */
import { byKind } from '../../../monitor/reject-sample.js';
import type { CheckpointStatus, Status } from '../../../monitor/types.js';
import { type Child, h, type View } from '../dom.js';
import { bytes, clock, duration, exact, NONE, whole } from '../format.js';
import { code, empty, scrolling, type TableColumn, table, textColumn, title, withCode } from '../parts.js';

const size = (field: 'sizeBytes' | 'writtenBytes' | 'inFlightBytes') => (each: CheckpointStatus) =>
  each.failure === undefined ? bytes(each[field]) : NONE;

const CHECKPOINTS: TableColumn<CheckpointStatus>[] = [
  textColumn('Number', (each) => String(each.number)),
  textColumn('Started', (each) => clock(each.startedAt)),
  textColumn('Result', ({ failure }) =>
    failure === undefined ? 'Complete' : h('span', { class: 'fault' }, `Failed: ${failure}`),
  ),
  { title: 'Duration', cell: (each) => duration(each.durationMs) },
  { title: 'Alignment', cell: (each) => duration(each.alignmentMs) },
  { title: 'Size', cell: size('sizeBytes') },
  { title: 'Written', cell: size('writtenBytes') },
  { title: 'In flight', cell: size('inFlightBytes') },
];

const USER_METRICS: TableColumn<Status['userMetrics'][number]>[] = [
  textColumn('Name', ({ name }) => code(name)),
  textColumn('Kind', ({ kind }) => kind),
  textColumn('Meaning', ({ help }) => help),
  {
    title: 'By worker',
    cell: ({ byWorker }) => byWorker.map((value) => (Number.isNaN(value) ? '–' : exact(value))).join(' · '),
  },
  { title: 'Total', cell: ({ total }) => (total === undefined ? '' : h('strong', {}, exact(total))) },
];

export function checkpoints(status: Status): Child[] {
  const recent = status.recentCheckpoints;
  const resumed = status.resumedFrom === undefined ? '' : `, resumed from number ${status.resumedFrom}`;
  const head = title(
    'Checkpoints',
    `${whole(status.checkpoints)} complete, ${whole(status.failedCheckpoints)} failed${resumed}`,
  );
  if (recent.length === 0) return [head, empty('This run has taken no checkpoint.')];
  const longestMs = Math.max(1, ...recent.map(({ durationMs }) => durationMs));
  const bars = recent.map(({ number, startedAt, durationMs, failure }) =>
    h('span', {
      key: startedAt,
      class: failure === undefined ? undefined : 'failed',
      style: `height:${Math.ceil((100 * durationMs) / longestMs)}%`,
      title: `Number ${number}: ${duration(durationMs)}`,
    }),
  );
  const caption = `Duration, up to ${duration(longestMs)}`;
  return [
    head,
    h('p', { class: 'muted caption' }, caption),
    h('div', { class: 'bars', role: 'img', 'aria-label': caption }, ...bars),
    table('Recent checkpoints', CHECKPOINTS, recent.toReversed(), ({ startedAt }) => startedAt),
  ];
}

export function rejects({ rejects, recentRejects }: Status): Child[] {
  if (rejects.length + recentRejects.length === 0) return [title('Rejects'), empty('No record has been rejected.')];
  const counts = rejects.map(({ step, reason, count }) =>
    h('li', {}, h('strong', {}, whole(count)), ` ${reason} at ${step}`),
  );
  const countOf = ([first]: typeof recentRejects): number =>
    rejects.find(({ step, reason }) => step === first!.step && reason === first!.reason)?.count ?? 0;
  // Otherwise a few malformed records would be far below a flood of late ones.
  const rarestFirst = byKind(recentRejects.toReversed()).sort((a, b) => countOf(a) - countOf(b));
  const entries = rarestFirst
    .flat()
    .map(({ at, step, reason, message, record, position }) =>
      entry(
        `${at} ${record}`,
        'warn',
        reason,
        [clock(at), step, position],
        h('p', {}, ...withCode(message)),
        code(record),
      ),
    );
  return [
    title('Rejects', 'counts, and the latest of each kind'),
    h('ul', { class: 'counts' }, ...counts),
    scrolling('Recent rejects', h('ul', { class: 'entries' }, ...entries)),
  ];
}

/** `lastHeardAt` is given if the job cannot be reached, so that it may have failed since. */
export function failures({ recentFailures, warnings }: Status, lastHeardAt: number | undefined): Child[] {
  const none =
    lastHeardAt === undefined
      ? 'Nothing has failed, and there are no warnings.'
      : `No failure was reported up to ${clock(lastHeardAt)}. The job's log says what has happened since.`;
  const entries = [
    ...recentFailures
      .toReversed()
      .map(({ at, step, message }) => entry(String(at), 'failed', 'failure', [clock(at), step], h('p', {}, message))),
    ...warnings.map((warning) => entry(warning, 'warn', 'warning', [], h('p', {}, ...withCode(warning)))),
  ];
  return [
    title('Failures and warnings'),
    entries.length === 0
      ? empty(none)
      : scrolling('Recent failures and warnings', h('ul', { class: 'entries' }, ...entries)),
  ];
}

export function userMetrics(status: Status): Child[] {
  if (status.userMetrics.length === 0) return [];
  return [title('Counters and gauges'), table('Their values', USER_METRICS, status.userMetrics, ({ name }) => name)];
}

function entry(key: string, tone: string, label: string, place: (string | undefined)[], ...body: Child[]): View {
  const where = h('span', { class: 'muted' }, place.filter((part) => part !== undefined).join(' · '));
  return h('li', { key }, h('span', { class: `pill ${tone}` }, label), where, ...body);
}
