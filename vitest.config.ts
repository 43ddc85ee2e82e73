import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import './tests/harness/no-cloud.js';

// Tests that start threads import 'millrace', which is the built package: workers cannot load its TypeScript.
const shared = { testTimeout: 120_000, hookTimeout: 300_000, server: { deps: { external: [/\/dist\//] } } };

/** A file that starts many threads or processes, or takes many seconds, has this suffix. `npm run test:long` runs it. */
const LONG = 'tests/**/*.long.test.ts';

/** A file that needs Chromium or promtool has this suffix. `npm run test:tools` runs it. */
const TOOLS = 'tests/**/*.tools.test.ts';

/** Vitest starts the largest files first. These are small and take the longest, so they would run alone at the end. */
const SLOWEST = /\/(conformance|testing)\/|\/(kills|docs)[^/]*$/;

class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isSlow = ({ moduleId }: TestSpecification): number => Number(SLOWEST.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isSlow(b) - isSlow(a));
  }
}

export default defineConfig({
  test: {
    // Most tests also wait, for threads, disks and servers.
    maxWorkers: 3,
    sequence: { sequencer: SlowestFirst },
    projects: [
      {
        test: {
          ...shared,
          name: 'main',
          include: ['tests/**/*.test.ts'],
          exclude: [
            'tests/{real-data,package,flink/cluster}/**',
            'tests/connectors/{kafka/server,services}/**',
            LONG,
            TOOLS,
          ],
        },
      },
      { test: { ...shared, name: 'long', include: [LONG] } },
      { test: { ...shared, name: 'tools', include: [TOOLS] } },
      { test: { ...shared, name: 'data', include: ['tests/real-data/**/*.test.ts'] } },
      { test: { ...shared, name: 'package', include: ['tests/package/**/*.test.ts'] } },
      {
        test: {
          ...shared,
          name: 'cluster',
          include: ['tests/flink/cluster/*.test.ts'],
          testTimeout: 600_000,
          fileParallelism: false,
        },
      },
      { test: { ...shared, name: 'kafka', include: ['tests/connectors/kafka/server/**/*.test.ts'] } },
      {
        test: {
          ...shared,
          name: 'services',
          include: ['tests/connectors/services/**/*.test.ts'],
          exclude: ['tests/connectors/services/s3/**'],
        },
      },
      {
        test: {
          ...shared,
          name: 's3',
          include: ['tests/connectors/services/s3/**/*.test.ts'],
          globalSetup: ['tests/connectors/services/s3/seaweedfs.ts'],
        },
      },
    ],
  },
});
