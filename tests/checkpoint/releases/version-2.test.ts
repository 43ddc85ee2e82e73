/** The schemas that the migration makes of a released manifest are those that its job has today. */
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { type JobDefinition, planOf } from '../../../src/api/job.js';
import type { Manifest } from '../../../src/checkpoint/stored/manifest.js';
import { checkpointsIn, readManifest } from '../../../src/checkpoint/stored/manifest.js';
import { snapshotOf } from '../../../src/checkpoint/stored/snapshot.js';
import { fromVersion2 } from '../../../src/checkpoint/stored/version-2.js';
import { FolderStore } from '../../../src/objects/folder.js';
import { isKeyed } from '../../../src/plan/physical.js';
import type { Schema } from '../../../src/plan/stored/schema.js';
import inFlightJob from '../stored-in-flight-job.js';
import storedJob from '../stored-job.js';
import tablesJob from '../stored-tables-job.js';
import windowsJob from './windows-job.js';

/** Without what version 2 did not hold. */
function shared({ reads, groupedFields, mayBeKept, layout, ...rest }: Schema) {
  const text = JSON.stringify({ ...rest, layout: { ...(layout as object), keepsHistory: undefined } });
  // A restore moves the aligned windows among these to other layouts.
  return JSON.parse(
    text.replace('"storage":"rows"', '"storage":"accumulators"').replace('"storage":"lists"', '"storage":"records"'),
  );
}

test.each([
  ['../stored/version-2-savepoint', storedJob],
  ['../stored/version-2-in-flight', inFlightJob],
  ['../stored/version-2-tables', tablesJob],
  ['stored/version-2-windows', windowsJob],
])('%s', async (fixture, job) => {
  const files = new FolderStore(fileURLToPath(new URL(fixture, import.meta.url)));
  const { steps } = await readManifest(files, checkpointsIn(await files.list()).at(-1)!);
  const keyed = planOf(job as unknown as JobDefinition, { root: '', out: '' }).steps.filter(isKeyed);
  expect(keyed.length).toBeGreaterThan(1);
  expect(keyed.map(({ id }) => shared(snapshotOf(steps, 'keyed', id)!.schema))).toEqual(
    keyed.map(({ schema }) => shared(schema)),
  );
});

test('names may hold anything, and the slots of the engine declare no state', () => {
  const name = 'two (odd)\nlines';
  const slots = [`timer (event) ${name}`, `aggregating (count, wall ttl) ${name}!`, '#chunks of list items'];
  const steps = [{ kind: 'keyed', id: 'p', signature: 'keyBy("a\\") b") process', slots }];
  expect(fromVersion2({ steps } as unknown as Manifest).steps[0]).toMatchObject({
    schema: {
      key: ['a") b'],
      states: [
        { name, kind: 'timer', form: 'event', ttl: undefined },
        { name: `${name}!`, kind: 'aggregating', form: 'count', ttl: 'wall' },
      ],
    },
  });
});
