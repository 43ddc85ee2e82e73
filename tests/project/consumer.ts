/** A folder that uses the built package as any other project would. */
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Child, type Ended, folderWith, ROOT } from '../harness/child.js';

const compilerOptions = {
  strict: true,
  noEmit: true,
  noUncheckedIndexedAccess: true,
  target: 'es2022',
  lib: ['es2023', 'esnext.disposable'],
  module: 'nodenext',
  allowImportingTsExtensions: true,
  types: ['node'],
};

export function consumerWith(files: Record<string, string>): string {
  const folder = folderWith({
    'package.json': JSON.stringify({ type: 'module' }),
    'tsconfig.json': JSON.stringify({ compilerOptions }),
    ...files,
  });
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/millrace'), 'junction');
  for (const name of ['@types', '@duckdb', 'ioredis']) {
    symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name), 'junction');
  }
  return folder;
}

/** The package's own declarations are checked too, as they are for a user without `skipLibCheck`. */
export function typeCheck(folder: string, ...flags: string[]): Promise<Ended> {
  return new Child(folder, [join(ROOT, 'node_modules/.bin/tsc'), '-p', '.', '--pretty', 'false', ...flags]).ended;
}
