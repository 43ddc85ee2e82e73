import { strictEqual } from 'node:assert';
import type { Bench } from 'tinybench';
import { hashWords, KeyReader } from '../../src/data/stored/key.js';
import { KeyTable } from '../../src/state/rows/key-table.js';
import { addChecked, BATCH_RECORDS } from './task.js';

type Id = number | string;

interface Counter {
  count(ids: readonly Id[]): void;
  total(): number;
}

/** Counts uniformly random keys that are all present, in the cache's table and, for comparison, in a `Map`. */
export function addCacheTasks(bench: Bench): void {
  const cases: [name: string, keys: number, idOf: (n: number) => Id][] = [
    ['10k number keys', 10_000, (n) => n],
    ['1M number keys', 1_000_000, (n) => n],
    ['1M string keys', 1_000_000, (n) => `user-${n}`],
  ];
  for (const [name, keys, idOf] of cases) {
    const ids = Array.from({ length: keys }, (_, n) => idOf(n));
    addCounting(bench, `cache: count ${name}`, tableCounter(), ids);
    addCounting(bench, `cache: count ${name} (Map)`, mapCounter(), ids);
  }
}

function addCounting(bench: Bench, name: string, counter: Counter, ids: readonly Id[]): void {
  for (let at = 0; at < ids.length; at += BATCH_RECORDS) counter.count(ids.slice(at, at + BATCH_RECORDS));
  const batch = ids.slice(0, BATCH_RECORDS);
  let counted = ids.length;
  let random = 1;
  const countBatch = (): number => {
    for (let i = 0; i < batch.length; i++) {
      random = (Math.imul(random, 1_664_525) + 1_013_904_223) | 0;
      batch[i] = ids[(random >>> 4) % ids.length]!;
    }
    counter.count(batch);
    counted += batch.length;
    return counted;
  };
  addChecked(bench, name, countBatch, (expected) => strictEqual(counter.total(), expected));
}

/** Forms each key twice, as a job does: to route it, and to look it up once the whole batch has been warmed. */
function tableCounter(): Counter {
  const table = new KeyTable(1);
  const { read, key } = new KeyReader(['id']);
  const hashes = new Int32Array(BATCH_RECORDS);
  const likelyRows = new Int32Array(BATCH_RECORDS);
  const record: { id: Id } = { id: 0 };
  return {
    count(ids) {
      for (let i = 0; i < ids.length; i++) {
        record.id = ids[i]!;
        read(record);
        hashes[i] = hashWords(key.words, 0, key.length);
      }
      table.warm(hashes, ids.length, likelyRows);
      for (let i = 0; i < ids.length; i++) {
        record.id = ids[i]!;
        read(record);
        key.hash = hashes[i]!;
        let row = table.find(key);
        if (row < 0) row = table.insert(key);
        table.numbers[table.columnsOf(row)]!++;
      }
    },
    total() {
      let sum = 0;
      for (let row = 0; row < table.end; row++) sum += table.numbers[table.columnsOf(row)]!;
      return sum;
    },
  };
}

function mapCounter(): Counter {
  const counts = new Map<Id, number>();
  return {
    count(ids) {
      for (const id of ids) counts.set(id, (counts.get(id) ?? 0) + 1);
    },
    total: () => [...counts.values()].reduce((sum, count) => sum + count, 0),
  };
}
