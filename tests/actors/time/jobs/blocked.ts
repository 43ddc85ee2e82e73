/** Counts by the minute from two files, beside a sink that blocks for many times `idle`. */
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { count, job, jsonl, type Sink, tumbling } from 'millrace';
import { capture } from '../../../harness/feed.js';

const IDLE_MS = 100;

export interface Params {
  follow: boolean;
}

export default job(import.meta.url, (flow, { root, follow }: Params & { root: string }) => {
  const blocking: Sink<unknown> = {
    guarantee: 'at-least-once',
    open({ signal }) {
      let blocked: Promise<void> | undefined;
      return { write: () => (blocked ??= setTimeout(10 * IDLE_MS, undefined, { signal })) };
    },
  };
  const input = jsonl<{ key: string; at: number }>(join(root, '*.jsonl'), { follow });
  const events = flow.from('events', input, { time: 'at', idle: `${IDLE_MS}ms` });
  events.to('blocking', blocking);
  capture(events.keyBy('key').window(tumbling('1m')).aggregate('per-minute', { count: count() }), root, 'out');
  capture(flow.rejects, root, 'rejects');
});
