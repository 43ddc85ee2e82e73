import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { filesIn, reaches, SPILLED, Tally } from './runs.js';

const DAMAGES = {
  'cut short': (bytes: Buffer) => bytes.subarray(0, bytes.length >> 1),
  flipped: (bytes: Buffer) => bytes.map((byte, i) => (i === bytes.length >> 1 ? byte ^ 4 : byte)),
  missing: () => undefined,
};

test.each([
  ['segment', 'rebuilds its state', 2],
  ['segment', 'reuses its LMDB', 1],
  ['manifest', 'reuses its LMDB', 1],
])(
  'when a %s is damaged, a start that %s names it and changes nothing, and the mended file restores',
  async (kind, _, workers) => {
    const scene = new Tally(SPILLED);
    await scene.runRound({ workers: 1, memory: '1MB' });
    const names = filesIn(scene.checkpoints).sort();
    const name = filesIn(scene.checkpoints, kind)[0]!;
    const path = join(scene.checkpoints, name);
    const whole = readFileSync(path);
    scene.round().end();

    for (const [damage, apply] of Object.entries(DAMAGES)) {
      const bytes = apply(whole);
      if (bytes === undefined) rmSync(path);
      else writeFileSync(path, bytes);
      const { message } = await scene.failure({ workers, memory: '1MB' });
      expect(message).toContain(kind === 'manifest' && damage === 'missing' ? 'manifest' : name);
      expect(message).toMatch(/is damaged.*`fromCheckpoint`/);
      writeFileSync(path, whole);
      expect(filesIn(scene.checkpoints).sort()).toEqual(names);
    }
    await scene.finish({ workers, memory: '1MB' });
    scene.expectCounts();
  },
);

test.each(['manifest', 'segment'])(
  "when the latest checkpoint's %s is damaged, the job falls back to a retained one only if asked",
  async (kind) => {
    const scene = new Tally();
    const options = { workers: 1, checkpoint: { every: false, retain: 3 } } as const;
    let older: string[] = [];
    for (const isFirst of [true, false]) {
      const app = await scene.round().start(options);
      await reaches(app, ({ recordsIn }) => recordsIn === 100);
      await app.stop();
      if (isFirst) older = filesIn(scene.checkpoints);
    }
    const name = filesIn(scene.checkpoints, kind).find((each) => !older.includes(each))!;
    const path = join(scene.checkpoints, name);
    writeFileSync(path, DAMAGES.flipped(readFileSync(path)));

    const { message } = await scene.round().end().failure(options);
    expect(message).toContain(name);
    expect(message).toMatch(kind === 'manifest' ? /retained checkpoints are .*1, 2/ : /kept its manifest there/);
    scene.expectCounts([1, 2]);
    await scene.finish({ ...options, fromCheckpoint: 1 });
    scene.expectCounts([1, 2, 2, 3]);
  },
);
