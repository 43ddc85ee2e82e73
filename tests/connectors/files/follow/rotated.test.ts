import * as fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { eventually } from '../../following.js';
import { JOB_STATES, Scene, upTo } from './scene.js';

/** Each gives a pattern that leads to `pods/0.log`. */
const LINKS: Record<string, (scene: Scene) => string> = {
  'a link': (scene) => {
    scene.link('logs/web.log', '../pods/0.log');
    return 'logs/*.log';
  },
  'a chain of links': (scene) => {
    scene.link('other/web.log', scene.at('pods/0.log'));
    scene.link('logs/web.log', '../other/web.log');
    return 'logs/*.log';
  },
  'a linked folder': (scene) => {
    scene.link('logs', 'pods');
    return 'logs/*.log';
  },
};

async function linkedScene(how = 'a link'): Promise<Scene> {
  const scene = new Scene('', { 'pods/0.log': [1] });
  scene.pattern = LINKS[how]!(scene);
  await scene.start().job.reaches([1]);
  return scene;
}

describe.each(JOB_STATES)('while the job is %s', (state) => {
  describe.each(Object.keys(LINKS))('the target of %s', (how) => {
    test.each([0, 1, 2])('is read in order through two rotations, of which %i are gzipped', async (zippedCount) => {
      const scene = await linkedScene(how);
      const rotations = ['pods/0.log.20260310-090000', 'pods/0.log.20260310-100000'];
      await scene.while(state, () => {
        for (const [index, name] of rotations.entries()) {
          scene.append('pods/0.log', index + 2);
          scene.move('pods/0.log', name);
        }
        scene.append('pods/0.log', 4);
        for (const name of rotations.slice(0, zippedCount)) scene.gzip(name);
      });
      await scene.job.reaches(upTo(4));
      await scene.endsWith(upTo(4));
    });
  });

  test('a target that is copied and truncated is finished in its copy', async () => {
    const scene = await linkedScene();
    await scene.while(state, () => {
      scene.append('pods/0.log', 2);
      scene.copy('pods/0.log', 'pods/0.log.1');
      scene.write('pods/0.log', [3]);
    });
    await scene.endsWith(upTo(3));
  });

  test('the target of a link that is removed is finished', async () => {
    const scene = await linkedScene();
    await scene.while(state, () => {
      scene.append('pods/0.log', 2);
      scene.age('pods/0.log');
      scene.remove('logs/web.log');
    });
    await eventually(() => expect(scene.job.openCount).toBe(0));
    await scene.endsWith([1, 2]);
  });

  test.each([
    ['current.log', (day: number) => `days/app-2026-03-0${day}.log`],
    ['current.log', (day: number) => `2026/03/0${day}/app.log`],
    ['*.log', (day: number) => `app-2026-03-0${day}.log`],
    ['current.log*', (day: number) => `current.log.2026030${day}`],
  ])('a link that %s matches is followed through each of its targets (%#)', async (pattern, nameOf) => {
    const scene = new Scene(pattern, { [nameOf(1)]: [1] });
    scene.link('current.log', nameOf(1));
    await scene.start().job.reaches([1]);
    await scene.while(state, () => {
      scene.append(nameOf(1), 2);
      for (const day of [2, 3]) {
        scene.write(nameOf(day), [day + 1]);
        scene.link('current.log', nameOf(day));
      }
    });
    await scene.endsWith(upTo(4));
  });

  test('a linked folder that is pointed at another is followed there', async () => {
    const scene = new Scene('current/app.log', { 'blue/app.log': [1], 'green/app.log.1': [0] });
    scene.link('current', 'blue');
    await scene.start().job.reaches([1]);
    await scene.while(state, () => {
      scene.append('blue/app.log', 2);
      scene.write('green/app.log', [3]);
      scene.link('current', 'green');
    });
    await scene.job.reaches(upTo(3));
    scene.move('green/app.log', 'green/app.log.2');
    scene.write('green/app.log', [4]);
    await scene.endsWith(upTo(4));
  });

  test.each([
    ['app.log', 'app.log'],
    ['app.log', 'app.log*'],
    ['worker1', 'worker1'],
    ['worker1', 'worker1*'],
  ])('%s, followed as %s, gives each line once as rotations are gzipped one late', async (name, pattern) => {
    const scene = new Scene(pattern, { [name]: [1] }).start();
    await scene.job.reaches([1]);
    let count = 0;
    const rotate = (): void => {
      scene.append(name, 2 * ++count);
      for (let n = count - 1; n > 1; n--) scene.move(`${name}.${n}.gz`, `${name}.${n + 1}.gz`);
      if (count > 1) {
        scene.move(`${name}.1`, `${name}.2`);
        scene.gzip(`${name}.2`);
      }
      scene.move(name, `${name}.1`);
      scene.write(name, [2 * count + 1]);
    };
    for (const times of [1, 1, 3]) {
      await scene.while(state, () => upTo(times).forEach(rotate));
      await eventually(() => expect(scene.job.records.length).toBeGreaterThan(2 * count));
    }
    await scene.endsWith(upTo(11));
  });

  test('a copy that is made over the copy before it is finished', async () => {
    const scene = new Scene('app.log', { 'app.log': [1] }).start();
    for (const last of [1, 3]) {
      await scene.job.reaches(upTo(last));
      await scene.while(state, () => {
        scene.append('app.log', last + 1);
        scene.copy('app.log', 'app.log.1');
        scene.write('app.log', [last + 2]);
      });
    }
    await scene.endsWith(upTo(5));
  });

  test.each(['left', 'gzipped'])(
    'lines for a renamed file that come after the new one has begun are read, if it is %s',
    async (how) => {
      const scene = new Scene('app.log', { 'app.log': [1] }).start();
      await scene.job.reaches([1]);
      scene.move('app.log', 'app.log.1');
      scene.write('app.log', [2]);
      await scene.job.reaches([1, 2]);
      await scene.while(state, () => {
        scene.append('app.log.1', 3);
        if (how === 'gzipped') scene.gzip('app.log.1');
      });
      await scene.endsWith(upTo(3));
    },
  );
});

test('a renamed file that grows in the middle of its last line is a reject', async () => {
  const scene = new Scene('app.log', { 'app.log': [1] }).start();
  await scene.job.reaches([1]);
  fs.appendFileSync(scene.at('app.log'), '2');
  scene.move('app.log', 'app.log.1');
  scene.write('app.log', [3]);
  await scene.job.reaches([1, 2, 3]);
  await scene.while('down', () => scene.append('app.log.1', 4));
  await scene.endsWith(upTo(4), [expect.stringContaining('has grown in the middle of line 2')]);
});

test('a target that is rotated and deleted while the job is down is a reject', async () => {
  const scene = await linkedScene();
  await scene.while('down', () => {
    scene.append('pods/0.log', 2);
    scene.remove('pods/0.log');
    scene.write('pods/0.log', [3]);
  });
  await scene.endsWith([1, 3], [expect.stringMatching(/web\.log is gone.*lost/)]);
});

test('a file that appears and is rotated while the job is down is read whole', async () => {
  const scene = new Scene('*.log', { 'a.log': [1], 'b.log.2': [0] });
  scene.age('b.log.2');
  await scene.start().job.reaches([1]);
  await scene.while('down', () => {
    scene.write('b.log.1', [2]);
    scene.write('b.log', [3]);
    // File times are coarser than the clock.
    fs.utimesSync(scene.at('b.log.1'), new Date(), new Date(Date.now() + 1000));
  });
  await scene.endsWith(upTo(3));
});

test('gzipped rotations that match at first start are read, oldest first', async () => {
  const scene = new Scene('app.log*', { 'app.log.1': [2], 'app.log.2.gz': [1], 'app.log': [3] }).start();
  await scene.job.reaches(upTo(3));
});

test('a matching rotation that is not gzip is a reject', async () => {
  const scene = new Scene('app.log*', { 'app.log.1.xz': [0], 'app.log': [1] }).start();
  await scene.endsWith([1], [expect.stringContaining('app.log.1.xz was compressed, and not with gzip')]);
});

test('a matching file with the name of a rotation that appears later is read', async () => {
  const scene = new Scene('app*', { app: [1] }).start();
  await scene.job.reaches([1]);
  scene.write('app-2', [2]);
  await scene.endsWith([1, 2]);
});

test('a file that is moved away and back is read on', async () => {
  const scene = new Scene('in/*', { 'in/a.log': [1] }).start();
  await scene.job.reaches([1]);
  scene.age('in/a.log');
  scene.move('in/a.log', 'a.log');
  await eventually(() => expect(scene.job.openCount).toBe(0));
  scene.append('a.log', 2);
  scene.move('a.log', 'in/a.log');
  await scene.endsWith([1, 2]);
});

test('a file that is rotated out of the folder is no copy of the next, though they start alike', async () => {
  const scene = new Scene('in/app.log', { 'in/app.log': [0] }).start();
  await scene.job.reaches([0]);
  scene.move('in/app.log', 'app.log.1');
  scene.write('in/app.log', [0, 1]);
  await scene.endsWith([0, 0, 1]);
});
