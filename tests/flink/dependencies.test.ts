import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { Dependencies } from '../../src/flink/client/dependencies.js';
import { folderWith, ROOT } from '../harness/child.js';

test('a job is packed with what it imports, and with nothing else of its folder', () => {
  const folder = folderWith({
    'package.json': '{ "type": "module", "dependencies": { "unused": "1" } }',
    '.env': 'PASSWORD=hunter2',
    'orders.csv': '',
    'src/job.ts': `import type { T } from 'types';
      import { a } from './rules.js';
      import 'node:fs';
      flow.from('unused');
      await import('@shop/linked/deep.js');`,
    'src/rules.ts': "export * from './job.js'; const rates = require('../rates.json'); import x from 'direct';",
    'src/other.ts': '',
    'rates.json': '{}',
    'node_modules/unused/package.json': '{}',
    'node_modules/types/package.json': '{}',
    'node_modules/@shop/.keep': '',
    'node_modules/direct/package.json':
      '{ "dependencies": { "inner": "1" }, "optionalDependencies": { "absent": "1" } }',
    'node_modules/direct/node_modules/inner/package.json': '{}',
    'packages/linked/package.json': '{}',
    'packages/linked/deep.js': '',
    'packages/linked/.env': '',
    'packages/linked/node_modules/tool/package.json': '{}',
  });
  symlinkSync(join(folder, 'packages/linked'), join(folder, 'node_modules/@shop/linked'));
  const { paths, links } = new Dependencies(join(folder, 'src/job.ts'), join(ROOT, 'dist'));
  expect([...paths].flatMap((path) => (path.startsWith(folder) ? [relative(folder, path)] : [])).sort()).toEqual([
    'node_modules/direct/node_modules/inner/package.json',
    'node_modules/direct/package.json',
    'package.json',
    'packages/linked/deep.js',
    'packages/linked/package.json',
    'rates.json',
    'src/job.ts',
    'src/rules.ts',
  ]);
  expect(links.get(join(folder, 'node_modules/@shop/linked'))).toBe(join(folder, 'packages/linked'));
  expect([...paths].filter((path) => /node_modules\/(lmdb|pg)\/package.json$/.test(path))).toEqual([
    expect.stringContaining('lmdb'),
  ]);
});
