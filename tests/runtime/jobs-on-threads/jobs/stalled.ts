/** A sink that takes nothing until the file `go` exists, behind a source that logs a byte for each read. */
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { type BlockSource, csv, job, type Sink, type Source } from 'millrace';
import { appeared } from '../../../harness/feed.js';

export const RECORDS = 1_000_000;
export const RECORDS_PER_READ = 500;

export interface Params {
  source: 'generator' | 'file';
}

export default job(import.meta.url, (flow, { root, source }: Params & { root: string }) => {
  const logRead = (): void => appendFileSync(join(root, 'reads'), '.');
  const generator: Source<{ id: number }, number> = {
    splits: () => ['0', '1'],
    *read(split) {
      for (let read = Number(split); read < RECORDS / RECORDS_PER_READ; read += 2) {
        logRead();
        const records = Array.from({ length: RECORDS_PER_READ }, (_, i) => ({ id: read * RECORDS_PER_READ + i }));
        yield { records, position: read };
      }
    },
  };
  const plain = csv(join(root, 'ids.csv'), { id: 'int' });
  const file: BlockSource<{ id: number }> = {
    ...plain,
    *read(split, from, context) {
      for (const read of plain.read(split, from, context) as Iterable<{ block: unknown; position: unknown }>) {
        logRead();
        yield read;
      }
    },
  };
  const sink: Sink<{ id: number }> = {
    guarantee: 'at-least-once',
    open({ signal }) {
      let sum = 0;
      return {
        async write(records) {
          await appeared(join(root, 'go'), signal);
          for (const { id } of records) sum += id;
        },
        close: () => appendFileSync(join(root, 'sums'), `${sum}\n`),
      };
    },
  };
  flow
    .from('ids', source === 'file' ? file : generator)
    .keyBy('id')
    .process<{ id: number }>('pass', { onRecord: (record, _, emit) => void emit(record) })
    .to('out', sink);
});
