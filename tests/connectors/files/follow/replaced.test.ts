import * as fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { csv } from '../../../../src/connectors/files/index.js';
import { eventually, Following } from '../../following.js';
import { JOB_STATES, linesOf, Scene, upTo } from './scene.js';

const REPLACEMENTS: Record<string, (scene: Scene, name: string, numbers: number[]) => void> = {
  'renamed into place': (scene, name, numbers) => scene.replace(name, numbers),
  'written in place': (scene, name, numbers) => scene.write(name, numbers),
  'saved with a backup': (scene, name, numbers) => {
    scene.move(name, `${name}~`);
    scene.write(name, numbers);
  },
};

describe.each(JOB_STATES)('while the job is %s', (state) => {
  describe.each(['app.log', 'app.log.gz'])('%s', (name) => {
    test.each(Object.keys(REPLACEMENTS))('gives each line once when longer and equal copies are %s', async (how) => {
      const scene = new Scene(name, { [name]: upTo(3) }).start();
      await scene.job.reaches(upTo(3));
      for (const last of [5, 5, 900, 905]) {
        await scene.while(state, () => REPLACEMENTS[how]!(scene, name, upTo(last)));
        await scene.job.reaches(upTo(last));
      }
      await scene.endsWith(upTo(905));
    });
  });

  test('a half line is completed by the copy, and a copy that is then rotated is finished', async () => {
    const scene = new Scene('app.log', { 'app.log': [1] });
    fs.appendFileSync(scene.at('app.log'), '2');
    await scene.start().job.reaches([1]);
    await scene.while(state, () => {
      scene.replace('app.log', [1, 22, 3]);
      scene.move('app.log', 'app.log.1');
      scene.write('app.log', [4]);
    });
    await scene.endsWith([1, 22, 3, 4]);
  });

  test.each(['app.log.1', 'app.log.old', 'app-2026.log'])(
    'a new file with the banner of %s is read whole',
    async (old) => {
      const scene = new Scene('app.log', { 'app.log': [0] }).start();
      await scene.job.reaches([0]);
      await scene.while(state, () => {
        scene.move('app.log', old);
        scene.write('app.log', [0, 1]);
      });
      await scene.endsWith([0, 0, 1]);
    },
  );

  test('a file that is copied, truncated and begun with the same banner is read whole, after its copy', async () => {
    const scene = new Scene('app.log', { 'app.log': [0] }).start();
    await scene.job.reaches([0]);
    await scene.while(state, () => {
      scene.append('app.log', 1);
      scene.copy('app.log', 'app.log.1');
      scene.write('app.log', [0, 2]);
    });
    await scene.job.reaches([0, 1, 0, 2]);
    await scene.endsWith([0, 1, 0, 2]);
  });

  test.each(['renamed into place', 'written in place'])(
    'an edit between the first and last KiB that is %s is a reject',
    async (how) => {
      const numbers = upTo(1999, 1000);
      const scene = new Scene('app.log', { 'app.log': numbers });
      scene.age('app.log');
      await scene.start().job.reaches(numbers);
      await scene.while(state, () => REPLACEMENTS[how]!(scene, 'app.log', numbers.with(500, 7777)));
      await eventually(() => expect(scene.rejects).not.toEqual([]));
      scene.append('app.log', 1);
      await scene.endsWith([...numbers, 1], [expect.stringContaining('was changed before line 1001')]);
    },
  );
});

test.each(['in place', 'after a deletion'])('a copy that is found half written %s is waited for', async (how) => {
  const scene = new Scene('app.log', { 'app.log': upTo(900) }).start();
  await scene.job.reaches(upTo(900));
  if (how === 'after a deletion') {
    scene.remove('app.log');
    await eventually(() => expect(scene.job.openCount).toBe(0));
  }
  const text = linesOf(upTo(905));
  for (const end of [0, 7, 2000]) {
    await scene.while('down', () => fs.writeFileSync(scene.at('app.log'), text.slice(0, end)));
    await scene.job.settles();
  }
  fs.appendFileSync(scene.at('app.log'), text.slice(2000));
  await scene.endsWith(upTo(905));
});

test('a file that stays cut to its first lines is a reject', async () => {
  const scene = new Scene('app.log', { 'app.log': upTo(5) }).start();
  await scene.job.reaches(upTo(5));
  scene.write('app.log', [1]);
  scene.age('app.log');
  await scene.endsWith([...upTo(5), 1], [expect.stringContaining('was truncated')]);
});

test('files that are not kept open give each line once too', async () => {
  const names = upTo(70).map((n) => `host${n}.log`);
  const numbersOf = (index: number, count: number): number[] => upTo(index * 10 + count, index * 10 + 1);
  const scene = new Scene('*.log', Object.fromEntries(names.map((name, index) => [name, numbersOf(index, 3)]))).start();
  await scene.job.settles();
  for (const [index, name] of names.entries()) scene.replace(name, numbersOf(index, 10));
  await scene.endsWith(upTo(700));
});

test('a CSV file that takes the place of another with the same long header is read whole', async () => {
  const scene = new Scene('a.csv');
  const textOf = (...rows: number[]): string => `n,${'x'.repeat(2000)}\n${rows.map((n) => `${n},\n`).join('')}`;
  fs.writeFileSync(scene.at('a.csv'), textOf(1, 2, 3));
  const job = new Following(csv(scene.at('a.csv'), { n: 'int' }, { follow: true }));
  await job.reaches(upTo(3).map((n) => ({ n })));
  fs.writeFileSync(scene.at('new'), textOf(4));
  scene.age('new');
  scene.move('new', 'a.csv');
  await job.reaches(upTo(4).map((n) => ({ n })));
  expect(job.rejects).toEqual([]);
});

test('a copy that has lost a line is a reject, and is then read whole', async () => {
  const scene = new Scene('app.log', { 'app.log': upTo(9) }).start();
  await scene.job.reaches(upTo(9));
  scene.replace('app.log', upTo(9, 2));
  await scene.endsWith([...upTo(9), ...upTo(9, 2)], [expect.stringContaining('many of the same lines')]);
});
