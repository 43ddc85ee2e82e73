import { Key } from '../../data/stored/key.js';
import { NO_STORE } from '../stores/no-store.js';
import { CacheBudget } from './cache-budget.js';
import { PartitionState } from './partition-state.js';

const ROWS = 48;

/**
 * Takes a scratch table through its life, before a thread's real ones exist. V8 compiles a field that has never changed
 * as a constant, so the first checkpoint, growth or removal would each throw away the compiled code of the whole
 * per-record path. That costs a job of a few seconds a twentieth of its time.
 */
export function rehearseState(): void {
  const nothing = async (): Promise<undefined> => undefined;
  const changeLog = { restore: nothing, append: nothing, noteWriteBack: nothing, seal: async () => [] };
  const budget = new CacheBudget(Infinity);
  const state = new PartitionState({
    slots: [],
    segments: [],
    store: NO_STORE,
    changeLog,
    budget,
    tasks: { after() {} },
  });
  const table = state.table(state.declare('', 1), 2 ** 40);
  const key = new Key();
  const words = new Int32Array(3);
  for (const keeps of [true, true, false]) {
    for (let n = 0; n < ROWS; n++) {
      const row = table.findOrCreate(key.pointAt(words.fill(n), 0, 2 + (n % 2), 0));
      if (keeps) table.changed(row);
      else table.delete(row);
      if (keeps && n === 0) table.setObject(row, []);
    }
    while (state.step());
    state.beginCapture(1, () => {});
  }
  while (state.step());
}
