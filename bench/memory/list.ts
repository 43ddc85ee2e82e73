/** One key whose list takes every event. After the last, it reads the list and emits its length. */
import { type Emit, job, listState } from 'millrace';
import { digests, generated, type Params } from '../harness.js';

const item = (i: number) => ({ list: 'only', i, text: `item ${i}`.padEnd(50) });

export default job(import.meta.url, (flow, params: Params) => {
  flow
    .from('items', generated(params, item))
    .keyBy('list')
    .process('collect', {
      state: { all: listState<ReturnType<typeof item>>() },
      onRecord(record, { state: { all } }, emit: Emit<number>) {
        all.push(record);
        if (all.size < params.events) return;
        let read = 0;
        for (const _ of all.items) read++;
        emit(read);
      },
    })
    .to('digests', digests(params));
});
