/** Checkpoints hold positions like these, as each version wrote them. Add to them, and never change one. */
import * as fs from 'node:fs';
import { expect, test } from 'vitest';
import { Scene, upTo } from './scene.js';

/** Each is at the end of `pods/0.log`. No id is that of a file here, as when a job has moved with its data. */
const VERSION_1 = {
  version: 1,
  offset: 4,
  head: '2\n3\n',
  tailCrc: 1649403598,
  line: 3,
  id: '1dvma-dnzqredho31n',
  unreadBytes: 0,
  modifiedMs: 1700000100000,
  past: ['1dvlt-dnzqredho31n'],
};

const VERSION_2 = {
  version: 2,
  file: {
    id: '1dvoi-dnzqreecmmi3',
    offset: 4,
    line: 3,
    headCrc: 1649403598,
    tailCrc: 1649403598,
    crc: 1649403598,
    unreadBytes: 0,
    modifiedMs: 1700000100000,
  },
  head: '2\n3\n',
  target: 'pods/0.log',
  startedMs: 1798803888591,
  past: [
    {
      id: '1dvo2-dnzqreecmmi3',
      offset: 2,
      line: 1,
      headCrc: 1733426259,
      tailCrc: 1733426259,
      unreadBytes: 0,
      modifiedMs: 1700000000000,
      role: 'unwanted',
    },
  ],
};

function sceneAt(pattern: string): Scene {
  const scene = new Scene(pattern, { 'pods/0.log.1': [1], 'pods/0.log': [2, 3] });
  fs.utimesSync(scene.at('pods/0.log.1'), 1700000000, 1700000000);
  scene.link('web.log', 'pods/0.log');
  return scene;
}

test.each([
  [1, 'pods/0.log*', 'pods/0.log#1dvma-dnzqredho31n', VERSION_1],
  [2, 'web.log', 'web.log#1dvoi-dnzqreecmmi3', VERSION_2],
])('version %i resumes, as it was left and after a rotation', async (_, pattern, name, position) => {
  for (const isRotated of [false, true]) {
    const scene = sceneAt(pattern);
    scene.append('pods/0.log', 4);
    if (isRotated) {
      scene.move('pods/0.log.1', 'pods/0.log.2');
      scene.gzip('pods/0.log.2');
      scene.move('pods/0.log', 'pods/0.log.1');
    }
    scene.append('pods/0.log', 5);
    await scene.start({ splits: new Map([[scene.at(name), { position }]]), records: upTo(3) }).endsWith(upTo(5));
  }
});

test('a file that version 1 followed under two names goes on under one', async () => {
  const scene = sceneAt('**/*.log');
  const names = ['pods/0.log', 'web.log'].map((name) => `${scene.at(name)}#${VERSION_1.id}`);
  scene.append('pods/0.log', 4);
  await scene
    .start({ splits: new Map(names.map((name) => [name, { position: VERSION_1 }])), records: [] })
    .endsWith([4]);
  expect(scene.job.openCount).toBe(1);
});
