/** The job that wrote `stored/version-2-in-flight`: compressed, on two workers, with `isKilled` at its first commit. */
import { appendFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { count, type Emit, job, type Sink, type Source, sliding, valueState } from 'millrace';

export const EVENTS = 8000;
export const KEYS = 10;

export default job(import.meta.url, (flow, { out, isKilled }: { out: string; isKilled: boolean }) => {
  const source: Source<{ key: number; at: number }, number> = {
    splits: () => ['only'],
    async *read(_split, from = 0) {
      for (let first = from; first < EVENTS; first += 100) {
        if (isKilled) await setTimeout(5);
        const records = Array.from({ length: 100 }, (_, i) => ({ key: i % KEYS, at: first + i }));
        yield { records, position: first + 100 };
      }
    },
  };
  const sink: Sink<string, string[]> = {
    guarantee: 'exactly-once',
    open() {
      const lines: string[] = [];
      return {
        async write(records) {
          lines.push(...records);
          if (isKilled) await setTimeout(400);
        },
        prepare: async () => lines.splice(0),
      };
    },
    async commit(prepared) {
      if (isKilled) process.kill(process.pid, 'SIGKILL');
      appendFileSync(out, prepared.flatMap((lines) => lines.map((line) => `${line}\n`)).join(''));
    },
  };
  const keyed = flow.from('events', source, { time: 'at' }).keyBy('key');
  const counts = keyed.process('counts', {
    state: { seen: valueState<number>({ version: 2 }) },
    onRecord({ at }, { state, watermark }, emit: Emit<string>) {
      state.seen.set((state.seen.get() ?? 0) + 1);
      emit(`${at}: ${state.seen.get()} ${watermark < at}`);
    },
  });
  const windows = keyed.window(sliding('200ms', { every: '100ms' })).aggregate('windows', { n: count() });
  counts.union(windows.map(({ key, start, n }) => `${key} from ${start}: ${n}`)).to('out', sink);
});
