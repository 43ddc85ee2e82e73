/** Compiles `child/` once, since a preload cannot be TypeScript and every life would pay for compiling the rest. */
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type Plugin } from 'esbuild';

export interface Program {
  readonly entry: string;
  readonly preload: string;
}

export async function bundle(dir: string): Promise<Program> {
  const millrace = createRequire(import.meta.url).resolve('millrace');
  const externals: Plugin = {
    name: 'externals',
    setup({ onResolve }) {
      onResolve({ filter: /^millrace$/ }, () => ({ path: millrace, external: true }));
      onResolve({ filter: /^\.\/job\.js$/ }, () => ({ path: './job.mjs', external: true }));
    },
  };
  const compile = async (name: string, format: 'esm' | 'cjs'): Promise<string> => {
    const outfile = join(dir, `${name}.${format === 'esm' ? 'mjs' : 'cjs'}`);
    const entryPoints = [fileURLToPath(new URL(`child/${name}.ts`, import.meta.url))];
    await build({ entryPoints, outfile, format, bundle: true, platform: 'node', plugins: [externals] });
    return outfile;
  };
  await compile('job', 'esm');
  return { entry: await compile('run', 'esm'), preload: await compile('preload', 'cjs') };
}
