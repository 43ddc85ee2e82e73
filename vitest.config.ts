import { defineConfig } from 'vitest/config';

// Tests that start threads import 'millrace', which is the built package: workers cannot load its TypeScript.
const shared = { testTimeout: 120_000, hookTimeout: 300_000, server: { deps: { external: [/\/dist\//] } } };

/** Those that start the most jobs. `npm run test:long` runs them. */
const LONG = [
  'tests/runtime/jobs-on-threads/{callbacks,failures,kills-with-eviction,shapes}.test.ts',
  'tests/ports/scans.test.ts',
  'tests/examples/{clicks-server,paimon}.test.ts',
  'tests/connectors/paimon/{engines,kills,races}.test.ts',
  'tests/runtime/recovery/{backpressure,edits,expiry,fast-restart,history,migration,storage,supervision,timers}.test.ts',
  'tests/runtime/loading.test.ts',
  'tests/state/model.test.ts',
];

/** These need Chromium and promtool. `npm run test:tools` runs them. */
const TOOLS = ['tests/dashboard/page.test.ts', 'tests/monitor/promtool.test.ts'];

export default defineConfig({
  test: {
    // Most tests also wait, for threads, disks and servers.
    maxWorkers: 3,
    projects: [
      {
        test: {
          ...shared,
          name: 'main',
          include: ['tests/**/*.test.ts'],
          exclude: ['tests/{real-data,package}/**', 'tests/connectors/{kafka/server,services}/**', ...LONG, ...TOOLS],
        },
      },
      { test: { ...shared, name: 'long', include: LONG } },
      { test: { ...shared, name: 'tools', include: TOOLS } },
      { test: { ...shared, name: 'data', include: ['tests/real-data/**/*.test.ts'] } },
      { test: { ...shared, name: 'package', include: ['tests/package/**/*.test.ts'] } },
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
