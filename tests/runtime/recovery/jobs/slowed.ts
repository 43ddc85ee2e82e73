/** Jobs that give far more than their sink takes: 5,000 rows a second, until the file `go` exists. */
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { count, csv, type Emit, files, job, type Sink, type Source, timer, tumbling, valueState } from 'millrace';
import { feed } from '../../../harness/feed.js';

export const RECORDS = 120_000;
export const KEYS = 100;
/** The file `made` gains a byte for this many rows of a flood. */
export const ROWS_PER_BYTE = 100;
const RECORDS_PER_READ = 200;

export interface Params {
  shape: 'generator' | 'csv' | 'timers' | 'window';
}

/** A key's `seen` is how many of its records came before. */
export type Row = [id: number, seen: number];

function slowFiles(root: string): Sink<unknown> {
  const sink = files(join(root, 'out'));
  return {
    ...sink,
    async open(context) {
      const writer = await sink.open(context);
      return {
        ...writer,
        async write(records) {
          await writer.write(records);
          if (!existsSync(join(root, 'go'))) await setTimeout((records.length * context.workers) / 5, null, context);
        },
      };
    },
  };
}

const generator: Source<{ id: number }, number> = {
  splits: () => ['ids'],
  *read(_split, from = 0) {
    for (let id = from; id < RECORDS; id += RECORDS_PER_READ) {
      const records = Array.from({ length: RECORDS_PER_READ }, (_, i) => ({ id: id + i }));
      yield { records, position: id + RECORDS_PER_READ };
    }
  },
};

export default job(import.meta.url, (flow, { root, shape }: Params & { root: string }) => {
  if (shape === 'generator' || shape === 'csv') {
    flow
      .from('ids', shape === 'csv' ? csv(join(root, 'ids.csv'), { id: 'int' }) : generator)
      .map(({ id }) => ({ id, key: id % KEYS }))
      .keyBy('key')
      .process('numbered', {
        state: { seen: valueState<number>() },
        onRecord({ id }, { state }, emit: Emit<Row>) {
          const seen = state.seen.get() ?? 0;
          state.seen.set(seen + 1);
          emit([id, seen]);
        },
      })
      .to('out', slowFiles(root));
    return;
  }
  const keyed = flow.from('events', feed<{ key: number; at: number }>(root), { time: 'at' }).keyBy('key');
  const due =
    shape === 'window'
      ? keyed.window(tumbling('1m')).aggregate('flood', { n: count() }, ({ key }) => [key])
      : keyed.process('flood', {
          state: { due: timer() },
          onRecord: (_, { state, time }, _emit: Emit<number>) => void state.due.set(time + 60_000),
          onTimer: (_, { key }, emit) => void emit(key.key),
        });
  let made = 0;
  due
    .filter((key) => {
      if (++made % ROWS_PER_BYTE === 0) appendFileSync(join(root, 'made'), '.');
      return key >= 0;
    })
    .to('out', slowFiles(root));
});
