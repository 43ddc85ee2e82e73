/**
 * Lists the `views.ts` of every operator in one module. State is inspected without the job, which would have named its
 * operators, and a bundle cannot look through folders when it runs.
 */
import { writeFileSync } from 'node:fs';
import { globSync } from 'tinyglobby';

const FOLDER = 'src/operators';
const paths = globSync('*/views.ts', { cwd: FOLDER }).sort();
const lines = [
  '// Written by `npm run build`.',
  "import type { OperatorViews } from '../plan/state-view.js';",
  ...paths.map((path, i) => `import { VIEWS as views${i} } from './${path.replace(/ts$/, 'js')}';`),
  `export const ALL_VIEWS: readonly OperatorViews[] = [${paths.map((_, i) => `views${i}`).join(', ')}];`,
];
writeFileSync(`${FOLDER}/generated-views.ts`, `${lines.join('\n')}\n`);
