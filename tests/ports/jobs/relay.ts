/** Numbers each key's pushed records, and hands them back. A record may name a trap, at which the step throws. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { count, type Emit, job, type Sink, type Source, valueState } from 'millrace';
import { appeared } from '../../harness/feed.js';
import { springs } from '../../harness/traps.js';

export interface Params {
  root: string;
  inputId?: string;
  outputId?: string;
  /** The input is not read until there is a file `open`. */
  isGated?: boolean;
}

export interface Pushed {
  key: number;
  id: number;
  pad?: unknown;
  trap?: 'once' | 'always';
}

export type Numbered = Pushed & { nth: number };

const NOWHERE: Sink<unknown> = { guarantee: 'at-least-once', open: () => ({ write() {} }) };

function gate(path: string): Source<never, number> {
  return {
    splits: () => ['gate'],
    async *read(_split, _from, { signal }) {
      if (!existsSync(path)) await appeared(path, signal);
      yield { records: [], position: 0 };
    },
  };
}

export default job(import.meta.url, (flow, { root, inputId = 'in', outputId = 'out', isGated }: Params) => {
  if (isGated) flow.from('gate', gate(join(root, 'open')), { bootstrap: true }).to('nowhere', NOWHERE);
  const input = flow.input<Pushed>(inputId);
  const numbered = input.keyBy('key').process('number', {
    state: { seen: valueState<number>() },
    onRecord(record, { state }, emit: Emit<Numbered>) {
      const nth = (state.seen.get() ?? 0) + 1;
      state.seen.set(nth);
      emit({ ...record, nth });
      if (record.trap === 'always' || (record.trap && springs(root, record.trap))) throw new Error('the trap sprang');
    },
  });
  const totals = numbered.keyBy('key').aggregate('totals', { records: count() });
  return { input, output: numbered.output(outputId), totals, numbered };
});
