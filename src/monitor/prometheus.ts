/** A job's metrics in Prometheus's text format. prom-client gives its text only by a promise, and this is synchronous. */
import * as C from '../actors/meter/counters.js';
import { REJECT_REASONS } from '../contracts/reject.js';
import type { PartitionStatus, Status, StepStatus } from './types.js';

type Labels = Readonly<Record<string, string | number>>;
/** A series without a value is left out. */
type Series = readonly [labels: Labels, value: number | undefined];
/** A name that ends in `_total` is a counter's. A bare figure stands for one series without labels. */
type Family = readonly [name: string, help: string, series: Series[] | number | undefined];

const seconds = (ms: number | undefined): number | undefined => (Number.isFinite(ms) ? ms! / 1000 : undefined);
const hasState = ({ kind }: StepStatus): boolean => !['source', 'sink', 'async', 'rejects'].includes(kind);

export function prometheusText(status: Status, counters: C.Counters): string {
  const own = status.userMetrics.map(
    ({ name, kind, help, byWorker }): Family => [
      `user_${name}${kind === 'counter' ? '_total' : ''}`,
      help,
      byWorker.map((value, worker) => [{ worker }, Number.isNaN(value) ? undefined : value]),
    ],
  );
  return [...jobFamilies(status), ...checkpointFamilies(status), ...stepFamilies(status, counters), ...own]
    .map(textOf)
    .join('');
}

function jobFamilies({ healthy, restarts, watermark, diagnoses }: Status): Family[] {
  const found = new Map(
    diagnoses.map(({ kind, step = '' }): [string, Series] => [`${kind} ${step}`, [{ kind, step }, 1]]),
  );
  return [
    ['healthy', '1 while the job runs and nothing halts it.', Number(healthy)],
    ['restarts_total', 'Restarts after a failure.', restarts],
    ['job_watermark_timestamp_seconds', 'The lowest watermark of all steps.', seconds(watermark)],
    ['diagnosis', '1 for each problem that is found.', [...found.values()]],
  ];
}

function checkpointFamilies({
  checkpoints,
  failedCheckpoints,
  checkpointAgeMs,
  lastCheckpoint: last,
}: Status): Family[] {
  return [
    ['checkpoints_total', 'Complete checkpoints.', checkpoints],
    ['failed_checkpoints_total', 'Checkpoints that timed out, or that the storage refused.', failedCheckpoints],
    ['checkpoint_age_seconds', 'Time since the last complete checkpoint, or the start.', seconds(checkpointAgeMs)],
    ['checkpoint_duration_seconds', 'Of the last checkpoint, from barrier to manifest.', seconds(last?.durationMs)],
    ['checkpoint_alignment_seconds', "The last checkpoint's longest alignment.", seconds(last?.alignmentMs)],
    ['checkpoint_size_bytes', 'All files of the last checkpoint.', last?.sizeBytes],
    ['checkpoint_written_bytes', 'What the last checkpoint wrote.', last?.writtenBytes],
    ['checkpoint_in_flight_bytes', 'Records that the last barrier overtook.', last?.inFlightBytes],
  ];
}

function stepFamilies({ steps }: Status, counters: C.Counters): Family[] {
  const stateful = steps.filter(hasState);
  const withMailbox = steps.filter(({ kind }) => kind !== 'source');
  /** A series for each partition. `figure` is a field of its status, or the index of one of its counters. */
  const each = (figure: keyof PartitionStatus | number, some = steps, more: Labels = {}): Series[] =>
    some.flatMap(({ id: step, partitions }) =>
      partitions.map((status, partition): Series => {
        const value = typeof figure === 'number' ? counters.of(step, partition)[figure] : status[figure];
        return [{ step, partition, ...more }, value];
      }),
    );
  const inSeconds = (series: Series[]): Series[] => series.map(([labels, ms]) => [labels, seconds(ms)]);
  const outside = each(C.OUTSIDE_MS);
  const busy = each(C.COMPUTING_MS).map(([labels, ms], i): Series => [labels, ms! + outside[i]![1]!]);
  const rejects = REJECT_REASONS.flatMap((reason) => each(C.rejectCounter(reason), steps, { reason }));
  const sources = steps.filter(({ kind }) => kind === 'source');
  const stateBytes = stateful.map(({ id, stateBytes }): Series => [{ step: id }, stateBytes]);
  // The key itself is no label: it would make series without end, and take users' data to the monitoring system.
  const hottest = stateful.map(({ id, hotKeys }): Series => [{ step: id }, hotKeys[0]?.share ?? 0]);
  return [
    ['records_in_total', 'Records that a step has taken, or a source has read.', each('recordsIn')],
    ['records_out_total', 'Records that a step has emitted, or a sink has written.', each('recordsOut')],
    ['bytes_in_total', 'Estimated size in memory of the records taken.', each('bytesIn')],
    ['bytes_out_total', 'Estimated size in memory of the records emitted.', each('bytesOut')],
    ['rejects_total', 'Records that a step could not take.', rejects],
    ['pending', "Records in a step's mailbox, or what a source has yet to read, in its own unit.", each('pending')],
    [
      'retained_bytes',
      'What a server keeps only for a source, such as the log of a slot.',
      each('retainedBytes', sources),
    ],
    ['mailbox_fill_ratio', "How full a step's fullest channel is.", each('mailboxFill', withMailbox)],
    ['busy_seconds_total', 'Time spent computing, or waiting for a service or disk.', inSeconds(busy)],
    ['backpressured_seconds_total', 'Time spent waiting for room in a later mailbox.', inSeconds(each(C.BLOCKED_MS))],
    ['idle_seconds_total', 'Time spent waiting for records, or for the thread.', inSeconds(each(C.IDLE_MS))],
    [
      'watermark_timestamp_seconds',
      "The watermark of a step's input, or a source's own.",
      inSeconds(each('watermark')),
    ],
    ['watermark_lag_seconds', 'How far that is behind the clock.', inSeconds(each('lagMs'))],
    ['state_entries', 'Entries of state, cached or not.', each('stateEntries', stateful)],
    ['state_bytes', "A step's state in the last checkpoint.", stateBytes],
    ['cache_bytes', 'State in memory.', each('cacheBytes', stateful)],
    ['cache_lookups_total', 'Lookups of state.', each(C.CACHE_LOOKUPS, stateful)],
    ['cache_misses_total', 'Lookups that the cache could not answer.', each(C.CACHE_MISSES, stateful)],
    ['timers', 'Timers that are set.', each('timers', stateful)],
    ['hottest_key_ratio', "The commonest key's share of the records, or 0 if under a tenth.", hottest],
  ];
}

function textOf([name, help, figures]: Family): string {
  const series: Series[] = Array.isArray(figures) ? figures : [[{}, figures]];
  const lines = series.flatMap(([labels, value]) => {
    const pairs = Object.entries(labels).map(
      ([label, text]) => `${label}="${escaped(String(text)).replaceAll('"', '\\"')}"`,
    );
    const number = value === Infinity ? '+Inf' : value === -Infinity ? '-Inf' : value;
    return number === undefined ? [] : `millrace_${name}${pairs.length > 0 ? `{${pairs}}` : ''} ${number}\n`;
  });
  if (lines.length === 0) return '';
  const type = name.endsWith('_total') ? 'counter' : 'gauge';
  return `# HELP millrace_${name} ${escaped(help)}\n# TYPE millrace_${name} ${type}\n${lines.join('')}`;
}

function escaped(text: string): string {
  return text.toWellFormed().replaceAll('\\', '\\\\').replaceAll('\n', '\\n');
}
