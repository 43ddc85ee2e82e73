/** Stores what it is sent under any key, and counts each key in a window. */
import { type Aggregator, count, type Emit, fold, job, type Scalar, tumbling, valueState } from 'millrace';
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
  const commands = flow.from('commands', feed<Command>(root), { time: () => 0 });
  const keyed = commands.keyBy('a', 'b');
  const answers = keyed.process('store', {
    state: { value: valueState<unknown>() },
    onRecord(command, { key, state }, emit: Emit<object>) {
      if (!('put' in command)) emit({ ...key, value: state.value.get() });
      else state.value.set(command.put === 'an instance' ? { basket: new Basket() } : command.put);
    },
  });
  const countedBy = (id: string, column: Aggregator<Command, number>) =>
    keyed
      .window(tumbling('1m'))
      .aggregate(`${id}-count`, { count: column })
      .filter(({ b }) => b !== 'filler')
      .map(({ a, b, count }) => ({ a, b, count }));
  const folded = fold({ init: () => 0, add: (n: number) => n + 1, merge: (m, n) => m + n, result: (n) => n });
  const results = {
    out: answers,
    combined: countedBy('combined', count()),
    folded: countedBy('folded', folded),
    rejects: flow.rejects,
  };
  for (const [name, stream] of Object.entries(results)) capture(stream, root, name);
  return { commands, ...results };
});
