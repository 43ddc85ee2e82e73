/**
 * Joins the modules that `tsc` has put in `build/` into a few files in `dist/`. Every thread of a job loads the engine
 * anew, and Node takes over a millisecond for each module. Then it builds the dashboard's page.
 */
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'rolldown';
import { globSync } from 'tinyglobby';

const { exports, bin } = JSON.parse(readFileSync('package.json', 'utf8'));
const exported = [bin.millrace, ...Object.values(exports).flatMap((entry) => entry.default ?? [])];
/** These are loaded by their paths. */
const started = [
  'runtime/worker-thread',
  'runtime/storage-thread',
  'cli/table/import-job',
  'sql/script/job',
  'connectors/duckdb/child',
];
const entries = [...exported.map((path) => path.replace(/^.*?dist\/|\.js$/g, '')), ...started];
/** All that the storage thread needs goes into one file, so that it loads no operator. */
const STORAGE =
  /\/build\/(?:checkpoint\/(?:store|resume\/starting-point)|state\/stores\/lmdb|runtime\/(?:job-folder|threading\/(?:control|stored-partition)))/;
/** These go into another with all that they import, which leaves out the connectors and the thread pool. */
const ENGINE =
  /\/build\/(?:index\.js|actors|api|checkpoint(?!\/inspect)|mailbox|state|runtime\/(?:threading\/control|threading\/state-store-server|load-job))/;

const group = (name, paths) => ({ name, test: (path) => paths.test(path.replaceAll('\\', '/')) });

for (const file of globSync('dist/**/*.js')) rmSync(file);
await build({
  input: Object.fromEntries(entries.map((name) => [name, `build/${name}.js`])),
  external: /^(?![./]|build\/|[A-Z]:)/,
  platform: 'node',
  tsconfig: false,
  output: {
    dir: 'dist',
    // Shared code finds the threads' files beside its own.
    chunkFileNames: 'runtime/[name]-[hash].js',
    minifyInternalExports: false,
    comments: false,
    codeSplitting: { groups: [group('storage', STORAGE), group('engine', ENGINE)] },
    // The default entries take each thread 10 ms: they load a native addon, and have CommonJS searched for its exports.
    paths: { msgpackr: 'msgpackr/pack', comlink: 'comlink/dist/esm/comlink.mjs' },
  },
});

const [page, builtPage] = ['src/dashboard/page', 'dist/dashboard/page'];
const read = (path) => readFileSync(path, 'utf8');
const licences = (...names) =>
  names.map((name) => `/*! ${name}\n\n${read(`node_modules/${name}/LICENSE`)}*/\n`).join('');
await build({
  input: `${page}/main.ts`,
  platform: 'browser',
  output: {
    file: `${builtPage}/page.js`,
    minify: true,
    postBanner: licences('@dagrejs/dagre', '@dagrejs/graphlib', 'uplot'),
  },
});
const styles = ['node_modules/uplot/dist/uPlot.min.css', `${page}/page.css`].map(read).join('\n');
writeFileSync(`${builtPage}/page.css`, licences('uplot') + styles);
for (const name of ['index.html', 'icon.svg']) copyFileSync(`${page}/${name}`, `${builtPage}/${name}`);
