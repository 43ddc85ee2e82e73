/** What users can depend on is listed in `surface/*.txt`. After a change that is meant, run `npm run surface`. */
import { beforeAll, describe, expect, test } from 'vitest';
import { filledJob } from '../dashboard/support.js';
import { until } from '../harness/scene.js';
import { commandsOf } from './surface/commands.js';
import { type Declared, publicDeclarations } from './surface/declarations.js';
import { metricsOf, routesServedBy } from './surface/served.js';

async function expectListed(name: string, found: readonly string[]): Promise<void> {
  await expect(found.map((line) => `${line}\n`).join('')).toMatchFileSnapshot(`surface/${name}.txt`);
}

describe('the declarations', () => {
  let declared: Declared[];
  beforeAll(() => {
    declared = publicDeclarations();
  });

  test('are those listed', async () => {
    const homeOf = ({ entries }: Declared): string => entries.join(', ') || 'not exported, but mentioned above';
    const sections = [...new Set(declared.map(homeOf))].sort().flatMap((home) => {
      return [
        `// ---- ${home} ----\n`,
        ...declared.filter((each) => homeOf(each) === home).map(({ text }) => `${text}\n`),
      ];
    });
    await expectListed('exports', sections);
  });

  test('use no any', () => {
    expect(declared.filter(({ usesAny }) => usesAny).map(({ name }) => name)).toEqual([]);
  });

  test('have a comment on each export and option', () => {
    expect(declared.flatMap(({ undocumented }) => undocumented)).toEqual([]);
  });
});

test('the commands and flags are those listed', async () => {
  await expectListed('commands', await commandsOf());
});

test('the routes and metrics are those listed', async () => {
  const app = await filledJob();
  await until(() => app.status().steps.some(({ lagMs }) => lagMs !== undefined));
  await expectListed('metrics', metricsOf(app));
  await expectListed('routes', await routesServedBy(app, 'minutes'));
});
