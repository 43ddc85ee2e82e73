/** The job that wrote `version-2-savepoint` in `stored/`: on two workers, once it had paused. */
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { type Emit, job, listState, mapState, type Sink, type Source, session, sliding, sum, timer } from 'millrace';

type Event = { user: string; at: number; n: number };

const BEFORE: Event[] = [
  { user: 'ada', at: 1000, n: 1 },
  { user: 'ada', at: 2000, n: 2 },
  { user: 'bob', at: 3000, n: 4 },
  { user: 'ada', at: 11_000, n: 8 },
];
const AFTER: Event[] = [
  { user: 'ada', at: 12_000, n: 16 },
  { user: 'bob', at: 14_000, n: 32 },
  { user: 'cy', at: 39_000, n: 64 },
  { user: 'ada', at: 40_000, n: 128 },
];
const NAMES = [
  { user: 'ada', name: 'Lovelace' },
  { user: 'bob', name: 'Kahn' },
];
/** Enough keys to reach every worker, which then empties its share of the operator list. */
const FLUSHES = Array.from({ length: 64 }, (_, n) => ({ user: `flush ${n}`, n: 0 }));

function scripted<T>(before: T[], after: T[], pauses: boolean): Source<T, number> {
  const records = pauses ? before : [...before, ...after];
  return {
    splits: () => ['only'],
    async *read(_split, from, { signal }) {
      for (let at = from ?? 0; at < records.length; at++) {
        yield { records: [records[at]!], position: at + 1, pending: records.length - at - 1 };
      }
      if (pauses && !signal.aborted) await once(signal, 'abort');
    },
  };
}

/** It prepares nothing, so no path gets into a checkpoint. */
function linesTo(path: string): Sink<string> {
  const write = (lines: readonly string[]): void => appendFileSync(path, lines.map((line) => `${line}\n`).join(''));
  return { guarantee: 'at-least-once', open: () => ({ write }) };
}

export default job(import.meta.url, (flow, { out, pauses }: { out: string; pauses: boolean }) => {
  const names = flow.from('names', scripted(NAMES, [], pauses), { bootstrap: true });
  const users = flow.from('events', scripted(BEFORE, AFTER, pauses), { time: 'at' }).keyBy('user');

  const history = users.process('history', {
    state: { list: listState<number>(), map: mapState<number, number>({ ttl: '20s' }), due: timer<number>() },
    broadcast: { names: names.keyBy('user').latest('table') },
    onRecord({ user, at, n }, { state, broadcast }, emit: Emit<string>) {
      state.list.push(n);
      state.map.set(n, at);
      state.due.set(at + 9500, n);
      emit(`list ${n}: ${[...state.list.items].join(' ')}`);
      emit(`map ${n}: ${[...state.map].map((entry) => entry.join('@')).join(' ')}`);
      emit(`table ${n}: ${broadcast.names.get(user)?.name}`);
    },
    onTimer({ tag, at }, { key }, emit) {
      emit(`timer ${tag}: ${key.user} ${at}`);
    },
  });

  const windows = Object.entries({ session: session('10s'), sliding: sliding('20s', { every: '10s' }) }).map(
    ([id, window]) =>
      users
        .window(window)
        .aggregate(id, { n: sum('n') })
        .map(({ user, start, end, n }) => `${id} ${user} ${start}-${end}: ${n}`),
  );

  const pairs = users
    .intervalJoin('join', users, { from: '-10s', to: '10s' }, (left, right) => [left.n, right.n])
    .filter(([left, right]) => left !== right)
    .map((pair) => `join ${pair.join(' ')}`);

  const held = flow
    .from('items', scripted<Omit<Event, 'at'>>(BEFORE, FLUSHES, pauses))
    .keyBy('user')
    .process('spread', { onRecord: ({ n }, _, emit: Emit<number>) => void emit(n) })
    .process('held', {
      state: { items: listState<number>() },
      onRecord(n, { state }, emit: Emit<string>) {
        if (n > 0) {
          state.items.push(n);
        } else {
          for (const item of state.items.items) emit(`held ${item}`);
          state.items.clear();
        }
      },
    });

  [...windows, pairs, held].reduce((all, stream) => all.union(stream), history).to('out', linesTo(out));
});
