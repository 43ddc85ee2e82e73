import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { SinkActor } from '../../../src/actors/sink-actor.js';
import { rows } from '../../harness/child.js';
import { Scene, until } from '../../harness/scene.js';
import fullSink, { FULL_AT, NUMBERS } from './jobs/full-sink.js';
import stalled, { type Params, RECORDS } from './jobs/stalled.js';
import { total } from './model.js';

/** A slow machine can only make the wait end early, with fewer reads, and so cannot fail the test. */
const QUIET_POLLS = 60;

describe.each([1, 3])('on %i workers', (workers) => {
  test.each(['generator', 'file'] as const)(
    'a stalled sink stops a %s from being read, and every record arrives once it moves again',
    async (source) => {
      const ids = source === 'file' ? Array.from({ length: RECORDS }, (_, id) => `${id},padding`).join('\n') : '';
      const scene = new Scene<Params>(stalled, { source }, { 'ids.csv': `id,note\n${ids}`, reads: '' });
      const reads = (): number => statSync(join(scene.root, 'reads')).size;
      const app = await scene.start({ workers, memory: '4MB' });

      await until(() => app.status().recordsOut > 0);
      let [readsWhileStalled, quietPolls] = [0, 0];
      await until(() => {
        quietPolls = reads() === readsWhileStalled ? quietPolls + 1 : 0;
        readsWhileStalled = reads();
        return quietPolls >= QUIET_POLLS;
      });
      const { recordsIn } = app.status();
      writeFileSync(join(scene.root, 'go'), '');
      await app.done;

      expect(recordsIn).toBeLessThan(RECORDS / 10);
      expect(readsWhileStalled).toBeLessThan(reads() / 5);
      expect(app.status()).toMatchObject({ recordsIn: RECORDS, recordsOut: RECORDS });
      expect(total(rows(readFileSync(join(scene.root, 'sums'), 'utf8')))).toBe((RECORDS * (RECORDS - 1)) / 2);
    },
  );
});

test.each(['aligned', 'unaligned'] as const)('a full sink brings the next %s checkpoint forward', async (alignment) => {
  const scene = new Scene(fullSink, {});
  await scene.finish({ workers: 2, checkpoint: { every: false, alignment } });
  const commits = rows<number[]>(readFileSync(join(scene.root, 'committed'), 'utf8'));
  expect(commits.flat()).toEqual(Array.from({ length: NUMBERS }, (_, n) => n));
  expect(Math.max(...commits.map(({ length }) => length))).toBeLessThan(5 * FULL_AT);
});

test('a full sink is not given all of a flood at the end of the input', async () => {
  const scene = new Scene(fullSink, { isFlood: true });
  await scene.finish({ workers: 1, checkpoint: { every: false, alignment: 'unaligned' } });
  const commits = rows<number[]>(readFileSync(join(scene.root, 'committed'), 'utf8'));
  expect(commits.flat().sort((a, b) => a - b)).toEqual(Array.from({ length: NUMBERS }, (_, n) => n));
  expect(Math.max(...commits.map(({ length }) => length))).toBeLessThan(NUMBERS / 2);
});

test('a writer that is full with nothing written asks for no checkpoint, which would not empty it', async () => {
  const notices: unknown[] = [];
  const batches: object[] = [];
  const plan = { inputs: [], sink: { open: () => ({ write() {}, isFull: true }) } };
  const inbox = { isHurried: false, take: () => batches.shift(), finish: () => 0 };
  const meter = { emitted: { addAll() {} } };
  const context = { clock: Date, meter, barrier() {}, notify: (notice: unknown) => notices.push(notice) };
  const actor = new SinkActor(plan as never, inbox as never, context as never);
  await actor.open();
  actor.step();
  expect(notices).toEqual([]);
  batches.push({ records: [1], count: 1 });
  expect([actor.step(), actor.step()]).toEqual([true, false]);
  expect(notices).toEqual([{ kind: 'full' }]);
});
