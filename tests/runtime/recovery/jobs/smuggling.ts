/** Puts an instance of a registered class where only plain data may go. */
import { once } from 'node:events';
import { job, registerCodec, type Sink, type Source } from 'millrace';

export class Offset {}

registerCodec('offset', Offset, { encode: () => new Uint8Array(), decode: () => new Offset() });

export interface Params {
  place: 'position' | 'commit' | { nested: Offset };
}

export default job(import.meta.url, (flow, { place }: Params & { root: string }) => {
  const dataFor = (here: Params['place']) => ({ nested: place === here ? new Offset() : 1 });
  const source: Source<number> = {
    splits: () => ['only'],
    async *read(_split, _from, { signal }) {
      yield { records: [1], position: dataFor('position') };
      await once(signal, 'abort');
    },
  };
  const sink: Sink<number> = {
    guarantee: 'exactly-once',
    open: () => ({ write() {}, prepare: async () => dataFor('commit') }),
    commit: async () => {},
  };
  flow.from('numbers', source).to('out', sink);
});
