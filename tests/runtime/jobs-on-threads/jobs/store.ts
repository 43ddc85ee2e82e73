/** Stores what it is sent under any key, and counts each key in a window. */
import { count, type Emit, fold, job, type Scalar, tumbling, valueState } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export interface Command {
  a: Scalar;
  b: Scalar;
  put?: unknown;
}

class Basket {
  items = 1;
}

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const keyed = flow.from('commands', feed<Command>(root), { time: () => 0 }).keyBy('a', 'b');
  const answers = keyed.process('store', {
    state: { value: valueState<unknown>() },
    onRecord(command, { key, state }, emit: Emit<object>) {
      if (!('put' in command)) emit({ ...key, value: state.value.get() });
      else state.value.set(command.put === 'an instance' ? { basket: new Basket() } : command.put);
    },
  });
  capture(answers, root, 'out');
  const folded = fold({ init: () => 0, add: (n: number) => n + 1, merge: (m, n) => m + n, result: (n) => n });
  for (const [id, column] of Object.entries({ combined: count(), folded })) {
    const rows = keyed.window(tumbling('1m')).aggregate(`${id}-count`, { count: column });
    capture(
      rows.filter(({ b }) => b !== 'filler').map(({ a, b, count }) => ({ a, b, count })),
      root,
      id,
    );
  }
  capture(flow.rejects, root, 'rejects');
});
