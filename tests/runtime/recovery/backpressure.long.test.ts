import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { committedFiles, committedRows } from '../../harness/feed.js';
import { expectSameRows, Scene, settled } from '../../harness/scene.js';
import slowed, { KEYS, type Params, RECORDS, ROWS_PER_BYTE, type Row } from './jobs/slowed.js';
import { filesIn, killWhen, range, reaches, runIn } from './runs.js';

const START = Date.UTC(2026, 0, 1);
const FLOOD = 50_000;

class Slowed extends Scene<Params> {
  readonly out = join(this.root, 'out');

  constructor(private readonly shape: Params['shape']) {
    const ids = shape === 'csv' ? range(RECORDS).map((id) => `${id},some padding to a usual width\n`) : [];
    super(slowed, { shape }, { 'ids.csv': `id,note\n${ids.join('')}`, made: '' });
  }

  /** Runs the job in a process of its own, until it has committed at that many checkpoints and has records in flight. */
  async killAfter(commits: number, workers: number, ...flags: string[]): Promise<void> {
    const checkpoints = (): number => new Set(committedFiles(this.out).map((name) => name.split('-')[1])).size;
    const hasInFlight = (): boolean => readdirSync(join(this.dir, 'checkpoints')).join().includes('.inflight');
    const enough = checkpoints() + commits;
    const child = runIn(this, 'slowed.ts', '--workers', `${workers}`, '--param', `shape=${this.shape}`, ...flags);
    await killWhen(child, () => checkpoints() >= enough && hasInFlight());
  }

  unblock(): void {
    writeFileSync(join(this.root, 'go'), '');
  }
}

describe.each(['generator', 'csv'] as const)('with a %s source behind a slow sink', (shape) => {
  test.each([
    [1, 'auto'],
    [3, 'unaligned'],
  ] as const)(
    'on %i workers, %s checkpoints store records in flight, and the source stays held back',
    async (workers, alignment) => {
      const scene = new Slowed(shape);
      const app = await scene.start({ workers, mailboxMemory: '1MB', checkpoint: { every: '10ms', alignment } });
      const samples = [];
      for (const checkpoints of range(15)) {
        await reaches(app, (status) => status.checkpoints > checkpoints);
        const { recordsIn, recordsOut, lastCheckpoint } = app.status();
        samples.push({ lead: recordsIn - recordsOut, inFlightBytes: lastCheckpoint!.inFlightBytes });
      }
      scene.unblock();
      await app.stop();

      expect(Math.max(...samples.slice(5).map(({ inFlightBytes }) => inFlightBytes))).toBeGreaterThan(0);
      expect(Math.max(...samples.map(({ lead }) => lead))).toBeLessThan(RECORDS / 2);
      expect(app.status().lastCheckpoint!.inFlightBytes).toBe(0);
      expect(filesIn(join(scene.dir, 'checkpoints'), '.inflight')).toEqual([]);
    },
  );

  test.each([shape === 'csv' ? [3, 1, 2] : [1, 3, 1]])(
    'after kills on %i and %i workers with records in flight, %i give each record once and each key in order',
    async (first, second, last) => {
      const scene = new Slowed(shape);
      for (const workers of [first, second]) {
        await scene.killAfter(
          2,
          workers,
          '--checkpoint-alignment',
          'unaligned',
          ...(workers === 3 ? ['--checkpoint-compress'] : []),
        );
      }
      scene.unblock();
      await scene.finish({ workers: last });

      const rows = committedRows<Row>(scene.out);
      expect(rows.length).toBe(RECORDS);
      expect(new Set(rows.map(([id]) => id)).size).toBe(RECORDS);
      expect(rows.find(([id, seen]) => seen !== Math.floor(id / KEYS))).toBeUndefined();
      const written = range(KEYS).map(() => 0);
      expect(rows.find(([id, seen]) => seen !== written[id % KEYS]!++)).toBeUndefined();
    },
  );
});

describe.each([1, 3])('pitfall 13, on %i workers', (workers) => {
  test.each([
    ['timers', 'a later record'],
    ['window', workers === 1 ? 'the end of the input' : 'a later record'],
  ] as const)(
    'when the %s of 50,000 keys fire at %s, rows wait unmade, checkpoints complete, and a kill repeats none',
    async (shape, cause) => {
      const scene = new Slowed(shape);
      scene.feed.push(range(FLOOD).map((key) => ({ key, at: START })));
      if (cause === 'a later record') scene.feed.push([{ key: -1, at: START + 600_000 }]);
      else scene.feed.end();
      await scene.killAfter(cause === 'a later record' ? 3 : 1, workers, '--mailbox-memory', '256KB');
      const committed = committedRows(scene.out).length;
      expect(committed).toBeLessThan(FLOOD);
      expect(statSync(join(scene.root, 'made')).size * ROWS_PER_BYTE - committed).toBeLessThan(FLOOD / 2);

      scene.unblock();
      if (cause === 'a later record') scene.feed.end();
      await scene.finish({ workers });
      expectSameRows(committedRows(scene.out), range(FLOOD));
    },
  );
});

test('when an in-flight file is cut short or has a flipped bit, it is named, and the mended file restores', async () => {
  const scene = new Slowed('generator');
  const options = { workers: 1, checkpoint: { every: '10ms', alignment: 'unaligned' } } as const;
  const folder = join(scene.dir, 'checkpoints');
  let name: string | undefined;
  // Now and then a barrier meets no records, and then the job is cut off again.
  while (name === undefined) {
    const app = await scene.start(options);
    await settled(app, 1);
    await expect(app.stop({ deadline: '0ms' })).rejects.toThrow('did not stop');
    const number = Math.max(...filesIn(folder, '.manifest').map((each) => Number.parseInt(each, 10)));
    const latest = readFileSync(join(folder, `${number}.manifest`));
    name = filesIn(folder, '.inflight').find((each) => latest.includes(each));
  }
  const whole = readFileSync(join(folder, name));

  for (const damaged of [whole.subarray(0, -1), whole.map((byte, i) => (i === whole.length >> 1 ? byte ^ 1 : byte))]) {
    writeFileSync(join(folder, name), damaged);
    expect((await scene.failure(options)).message).toContain(`${name} in ${folder} is damaged`);
  }
  writeFileSync(join(folder, name), whole);
  scene.unblock();
  await scene.finish({ workers: 1 });
  expect(committedRows(scene.out).length).toBe(RECORDS);
});
