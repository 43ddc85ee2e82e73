/**
 * Joins the modules that `tsc` has put in `build/` into a few files in `dist/`. Every thread of a job loads the engine
 * anew, and Node takes over a millisecond for each module. Then it builds the dashboard's page.
 */
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { relative } from 'node:path';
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
  'sql/script/lake-job',
  'connectors/duckdb/child',
  'flink/slot-process',
  'flink/storage-thread',
];
const entries = [...exported.map((path) => path.replace(/^.*?dist\/|\.js$/g, '')), ...started];
/** All that the storage thread needs goes into one file, so that it loads no operator. */
const STORAGE =
  /\/build\/(?:checkpoint\/(?:store|resume\/starting-point)|state\/stores\/lmdb|runtime\/(?:job-folder|threading\/(?:control|stored-partition)))/;
/** These go into another with all that they import, which leaves out the connectors and the thread pool. */
const ENGINE =
  /\/build\/(?:index\.js|actors|api|checkpoint(?!\/inspect)|mailbox(?!\/relay)|state|runtime\/(?:threading\/control|threading\/state-store-server|load-job))/;

/**
 * AWS's credential providers are copied into the package, in files that only a job without keys loads. As a dependency
 * they would add 15 MB to each installation, and float to releases that need a later Node than Millrace does.
 */
const isCopied = (id, importer = '') => id.startsWith('@aws-sdk/') || packageOf(importer) !== undefined;
const packageOf = (path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(relative('.', path).replaceAll('\\', '/'))?.[0];
const read = (path) => readFileSync(path, 'utf8');

const group = (name, paths) => ({ name, test: (path) => paths.test(path.replaceAll('\\', '/')) });

for (const file of globSync('dist/**/*.js')) rmSync(file);
const { output } = await build({
  input: Object.fromEntries(entries.map((name) => [name, `build/${name}.js`])),
  external: (id, importer) => isBuiltin(id) || (/^(?![./\0]|build\/|[A-Z]:)/.test(id) && !isCopied(id, importer)),
  resolve: { mainFields: ['module', 'main'], conditionNames: ['module', 'node', 'import', 'default'] },
  // The warning is about later releases of the SDK, which a user of this package never gets.
  transform: { define: { 'process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED': '"true"' } },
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
const copied = new Set(output.flatMap(({ moduleIds = [] }) => moduleIds.flatMap((id) => packageOf(id) ?? [])));
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', noticeOf([...copied].sort()));
copyFileSync('src/flink/Bridge.java', 'dist/flink/Bridge.java');

const [page, builtPage] = ['src/dashboard/page', 'dist/dashboard/page'];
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

/** Names each copied package, and gives each distinct licence text once. */
function noticeOf(folders) {
  const packages = folders.map((folder) => JSON.parse(read(`${folder}/package.json`)));
  const names = packages.map(({ name, version, license }) => `${name} ${version} (${license})`);
  const texts = new Set(folders.flatMap((folder) => globSync(`${folder}/{LICENSE,NOTICE}*`).sort()).map(read));
  return [`Files in runtime/ hold code from these packages:\n\n${names.join('\n')}\n`, ...texts].join('\n----\n\n');
}
