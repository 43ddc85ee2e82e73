import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../harness/child.js';

const { packages }: { packages: Record<string, { resolved?: string; integrity?: string }> } = JSON.parse(
  readFileSync(join(ROOT, 'package-lock.json'), 'utf8'),
);

test('the lockfile names no registry, and pins every package by its hash', () => {
  const others = Object.entries(packages).filter(([path]) => path !== '');
  expect(others.map(([path]) => path)).toContain('node_modules/lmdb');
  const faulty = others.filter(([, { resolved, integrity }]) => resolved !== undefined || integrity === undefined);
  expect(faulty, 'Install with --omit-lockfile-registry-resolved.').toEqual([]);
});
