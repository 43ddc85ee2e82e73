import { join } from 'node:path';
import { count, files, job, jsonl, tumbling } from 'millrace';

export type Waits = 'for pushes' | 'for a file, with time following the clock';

export default job(import.meta.url, (flow, { waits, folder }: { waits: Waits; folder: string }) => {
  type Click = { page: string; at: number };
  const pushed = waits === 'for pushes' ? flow.input<Click>('clicks', { time: 'at' }) : undefined;
  const file = jsonl<Click>(join(folder, 'clicks.jsonl'), { follow: true });
  (pushed ?? flow.from('clicks', file, { time: 'at', whenQuiet: 'advance' }))
    .keyBy('page')
    .window(tumbling('1m'))
    .aggregate('per-minute', { clicks: count() })
    .to('out', files(join(folder, 'out')));
  return pushed && { pushed };
});
