/** Writes ids to files, and kills its own process at any point of the commit whose trap is armed. */
import { join } from 'node:path';
import { files, job, type Sink } from 'millrace';
import { feed } from '../../../harness/feed.js';
import { springs } from '../../../harness/traps.js';

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const pass = (point: string): void => {
    if (springs(root, point)) process.kill(process.pid, 'SIGKILL');
  };
  const inner = files(join(root, 'out'));
  // Each writer fills two files, so that even one worker's commit has a middle.
  const sink: Sink<{ id: number }, unknown[]> = {
    guarantee: 'exactly-once',
    async open(context) {
      const writers = [await inner.open(context), await inner.open(context)];
      return {
        async write(records) {
          for (const { id } of records) await writers[id % 2]!.write([id]);
          pass('before the first checkpoint');
        },
        async prepare(checkpoint) {
          const prepared = (await Promise.all(writers.map((writer) => writer.prepare!(checkpoint)))).filter(Boolean);
          if (prepared.length === 0) return undefined;
          pass('after prepare');
          return prepared;
        },
        close: async () => void (await Promise.all(writers.map((writer) => writer.close!()))),
      };
    },
    async commit(prepared, context) {
      for (const file of prepared.flat()) {
        pass('before commit');
        if (springs(root, 'hang')) await new Promise(() => {});
        await inner.commit!([file], context);
        pass('in mid-commit');
      }
    },
    async abandon(context) {
      pass('before abandon');
      await inner.abandon!(context);
    },
  };
  flow
    .from('ids', feed<{ id: number }>(root))
    .keyBy('id')
    .process<{ id: number }>('spread', { onRecord: (record, _, emit) => void emit(record) })
    .to('out', sink);
});
