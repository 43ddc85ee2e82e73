/** The step that was chosen in the graph. */

import { counted } from '../../../base/figures.js';
import type { PartitionStatus, StepStatus } from '../../../monitor/types.js';
import { type Child, h } from '../dom.js';
import { bytes, duration, percent, rate, short, watermark, whole } from '../format.js';
import { code, fact, type TableColumn, table, textColumn, title } from '../parts.js';

const PARTITIONS: TableColumn<PartitionStatus>[] = [
  textColumn('Partition', (_, place) => String(place)),
  { title: 'In', cell: (each) => rate(each.recordsInPerSecond) },
  { title: 'Out', cell: (each) => rate(each.recordsOutPerSecond) },
  { title: 'Busy', cell: (each) => percent(each.busy) },
  { title: 'Backpressured', cell: (each) => percent(each.backpressured) },
  { title: 'Pending', cell: (each) => short(each.pending) },
  { title: 'Mailbox', cell: (each) => percent(each.mailboxFill) },
  { title: 'Entries', cell: (each) => short(each.stateEntries) },
  { title: 'Cache hits', cell: (each) => percent(each.cacheHitRate) },
  { title: 'Timers', cell: (each) => short(each.timers) },
  { title: 'Watermark', cell: (each) => watermark(each.watermark) },
  { title: 'Lag', cell: (each) => duration(each.lagMs) },
];

const HOT_KEYS: TableColumn<StepStatus['hotKeys'][number]>[] = [
  textColumn('Hot key', ({ key }) => code(key)),
  { title: 'Share of records', cell: ({ share }) => percent(share) },
  { title: 'Partition', cell: ({ partition }) => String(partition) },
];

export function stepDetails(step: StepStatus | undefined): Child[] {
  if (step === undefined)
    return [h('p', { class: 'muted hint' }, 'Choose a step to see its partitions, state and hot keys.')];
  const fedBy = step.inputs.length > 0 ? `, fed by ${step.inputs.join(', ')}` : '';
  return [
    title(step.id, `${step.kind}, ${counted(step.partitions.length, 'partition')}${fedBy}`, 'h3'),
    h(
      'dl',
      { class: 'facts' },
      fact('Records in', whole(step.recordsIn), `${bytes(step.bytesInPerSecond)}/s`),
      fact('Records out', whole(step.recordsOut), `${bytes(step.bytesOutPerSecond)}/s`),
      fact('State', bytes(step.stateBytes), `${short(step.stateEntries)} entries`),
      fact('Cache hit rate', percent(step.cacheHitRate), `${bytes(step.cacheBytes)} cached`),
      fact('Timers', whole(step.timers)),
      fact('Lag', duration(step.lagMs), watermark(step.watermark)),
    ),
    table('Partitions', PARTITIONS, step.partitions),
    step.hotKeys.length > 0 && table('Hot keys', HOT_KEYS, step.hotKeys, ({ key }) => key),
  ];
}
