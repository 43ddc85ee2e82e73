import * as fs from 'node:fs';
import { relative } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { jsonl } from '../../../../src/connectors/files/index.js';
import { context, parseAll, readsOf } from '../../drive.js';
import { type Checkpoint, eventually } from '../../following.js';
import { JOB_STATES, Scene, upTo } from './scene.js';

test('a pattern may be spelled another way in each run, with a rotation between', async () => {
  const scene = new Scene('logs/*.log', { 'logs/app.log': [1] }).start();
  scene.link('alias', 'logs');
  for (const [index, pattern] of [relative('.', scene.at('logs/*.log')), 'alias/app.log', 'logs/*.log'].entries()) {
    await scene.job.reaches(upTo(2 * index + 1));
    await scene.while('down', () => {
      scene.pattern = pattern;
      scene.append('logs/app.log', 2 * index + 2);
      scene.move('logs/app.log', `logs/app.log.2026010${index}`);
      scene.write('logs/app.log', [2 * index + 3]);
    });
  }
  await scene.job.reaches(upTo(7));
  await scene.endsWith(upTo(7));
  expect(scene.job.openCount).toBe(1);
});

test.each([fs.symlinkSync, fs.linkSync])('a file and its links count once, through a rotation (%#)', async (link) => {
  const scene = new Scene('*.log', { 'm.log': [1] });
  link(scene.at('m.log'), scene.at('a.log'));
  await scene.start().job.reaches([1]);
  link(scene.at('m.log'), scene.at('z.log'));
  scene.append('m.log', 2);
  scene.move('m.log', 'm.log.1');
  scene.write('m.log', [3]);
  await scene.endsWith(upTo(3));
});

test('a file and its gzip count once at first start', async () => {
  await new Scene('a.*', { 'a.jsonl': upTo(3), 'a.jsonl.gz': upTo(3) }).start().endsWith(upTo(3));
});

describe.each(JOB_STATES)('while the job is %s', (state) => {
  test.each([false, true])('a file that grows and is gzipped counts once (keep: %s)', async (keep) => {
    const scene = new Scene('a.*', { 'a.jsonl': upTo(900) }).start();
    await scene.job.reaches(upTo(900));
    await scene.while(state, () => {
      scene.append('a.jsonl', 901);
      scene.gzip('a.jsonl', { keep });
    });
    await scene.endsWith(upTo(901));
    if (keep) await scene.while(state, () => scene.remove('a.jsonl'));
    await scene.endsWith(upTo(901));
  });

  test('a file that is unzipped counts once, and is followed', async () => {
    const scene = new Scene('a.*', { 'a.jsonl.gz': upTo(900) }).start();
    await scene.job.reaches(upTo(900));
    await scene.while(state, () => {
      fs.writeFileSync(scene.at('a.jsonl'), gunzipSync(fs.readFileSync(scene.at('a.jsonl.gz'))));
      scene.remove('a.jsonl.gz');
      scene.append('a.jsonl', 901);
    });
    await scene.endsWith(upTo(901));
  });

  test('a gzip that arrives after its file has gone counts once', async () => {
    const scene = new Scene('a.*', { 'a.jsonl': upTo(3) }).start();
    await scene.job.reaches(upTo(3));
    scene.remove('a.jsonl');
    await eventually(() => expect(scene.job.openCount).toBe(0));
    await scene.while(state, () => scene.write('a.jsonl.gz', upTo(4)));
    await scene.endsWith(upTo(4));
  });

  test.each(['app-old.log', 'archive.log'])('the copy %s, found before the truncation, counts once', async (name) => {
    const scene = new Scene('*.log', { 'app.log': upTo(2) }).start();
    await scene.job.reaches(upTo(2));
    await scene.while(state, () => {
      scene.copy('app.log', name);
      scene.write('other.log', [3]);
    });
    await scene.job.reaches(upTo(3));
    await scene.while(state, () => scene.write('app.log', [4]));
    await scene.endsWith(upTo(4));
  });

  test('a copy of the first lines is not read once the original has been rotated away', async () => {
    const scene = new Scene('*.log', { 'app.log': [1], 'app-old.log': [1] }).start();
    await scene.endsWith([1]);
    scene.append('app.log', 2);
    await scene.job.reaches([1, 2]);
    await scene.while(state, () => {
      scene.move('app.log', 'app.log.1');
      scene.write('app.log', [3]);
    });
    await scene.job.reaches(upTo(3));
    await scene.while(state, () => scene.remove('app.log.1'));
    await scene.endsWith(upTo(3));
  });
});

test('a file that is named like a copy is read whole once it differs', async () => {
  const scene = new Scene('*.log', { 'app.log': [0, 1], 'app-eu.log': [0] }).start();
  await scene.endsWith([0, 1]);
  scene.append('app-eu.log', 2);
  await scene.endsWith([0, 1, 0, 2]);
});

test('an equal file with a name of its own is read, and a truncation that shows it to be a copy is a reject', async () => {
  const scene = new Scene('*.log', { 'a.log': [1], 'b.log': [1] }).start();
  await scene.job.reaches([1, 1]);
  let skippedMs = 0;
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + skippedMs);
  onTestFinished(() => clock.mockRestore());
  scene.copy('a.log', 'c.log');
  await eventually(() => {
    skippedMs += 100;
    expect(scene.job.records).toEqual([1, 1, 1]);
  });
  scene.write('a.log', [2]);
  await scene.endsWith([1, 1, 1, 2], [expect.stringContaining('were read twice')]);
});

describe('a job that has read its files without follow', () => {
  async function backfill(scene: Scene, pattern: string): Promise<Checkpoint<number>> {
    const source = jsonl<number>(scene.at(pattern));
    const reads = [...((await source.splits(context(), [])) as string[])].map(
      (name) => [name, [...readsOf(source, name)]] as const,
    );
    return {
      splits: new Map(reads.map(([name, all]) => [name, { position: all.at(-1)?.position, isDone: true }])),
      records: parseAll(
        source,
        reads.flatMap(([, all]) => all),
      ).records,
    };
  }

  test.each([
    ['renamed', 'b', [1]],
    ['moved to another folder and renamed', 'done/b', upTo(9)],
  ])('goes on in a file that was %s since, whose name a new file has', async (_, name, numbers) => {
    const scene = new Scene('**/*', { a: numbers, 'done/empty': [] });
    const checkpoint = await backfill(scene, 'a');
    scene.move('a', name);
    scene.append(name, 10);
    scene.write('a', [11]);
    await scene.start(checkpoint).endsWith([...numbers, 10, 11]);
  });

  test('reads a new file that equals one that is gone, but not one that was renamed and zipped', async () => {
    const scene = new Scene('*', { monday: upTo(5), sunday: upTo(9, 6) });
    scene.age('monday');
    fs.utimesSync(scene.at('sunday'), 1e9, 1e9);
    const checkpoint = await backfill(scene, '*');
    scene.remove('monday');
    scene.write('tuesday', upTo(5));
    scene.move('sunday', 'old');
    scene.gzip('old');
    fs.utimesSync(scene.at('old.gz'), 1e9, 1e9);
    await scene.start(checkpoint).endsWith([...upTo(9), ...upTo(5)]);
  });

  test('goes on with what was added to them, and with new files', async () => {
    const scene = new Scene('*', { a: upTo(900), 'b.gz': [901], empty: [], gone: [902] });
    const checkpoint = await backfill(scene, '*');
    scene.append('a', 903);
    scene.append('empty', 904);
    scene.write('c', [905]);
    scene.remove('gone');
    await scene.start(checkpoint).endsWith(upTo(905));
  });

  test.each([
    ['app.log*', upTo(5)],
    ['app.log', upTo(5, 3)],
  ])('goes on after a rotation, for %s', async (pattern, numbers) => {
    const scene = new Scene(pattern, { 'app.log.2.gz': [1], 'app.log.1': [2], 'app.log': [3] });
    const checkpoint = await backfill(scene, pattern);
    scene.append('app.log', 4);
    scene.move('app.log.2.gz', 'app.log.3.gz');
    scene.move('app.log.1', 'app.log.2');
    scene.gzip('app.log.2');
    scene.move('app.log', 'app.log.1');
    scene.write('app.log', [5]);
    await scene.start(checkpoint).endsWith(numbers);
  });

  test('leaves the files that the pattern no longer matches ended', async () => {
    const scene = new Scene('live/*', { 'history/a': [1], 'live/b': [2] });
    await scene.start(await backfill(scene, 'history/*')).endsWith([1, 2]);
    expect(scene.job.openCount).toBe(1);
  });

  test('says so if a file has given way to another', async () => {
    const scene = new Scene('a', { a: [1] });
    const checkpoint = await backfill(scene, 'a');
    scene.replace('a', [2]);
    await scene.start(checkpoint).endsWith([1, 2], [expect.stringContaining('is gone')]);
  });
});
