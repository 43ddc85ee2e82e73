import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { OutputBatch } from 'millrace';
import { expect, test } from 'vitest';
import { Child, folderWith } from '../harness/child.js';
import { until } from '../harness/scene.js';
import { killWhen, range } from '../runtime/recovery/runs.js';
import { jobFile, recordsOf } from './support.js';

type Echoed = OutputBatch<{ key: number; id: string; nth: number }>;

/** For a longer hunt, set MILLRACE_KILLS. */
const KILLS = Number(process.env.MILLRACE_KILLS ?? 5);

test('a host that is killed and rescaled gets each acknowledged push once, and the same batch for an id', async () => {
  const root = folderWith();
  const notesOf = (run: number): { push?: string; batch?: Echoed }[] => {
    const path = join(root, `notes-${run}`);
    // A kill may have cut the last line.
    const lines = existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : [];
    return lines.map((line) => JSON.parse(line));
  };
  const hostOf = (run: number): Child =>
    new Child(root, [process.execPath, jobFile('busy-host.js'), String(run), String(1 + (run % 3))]);
  for (const run of range(KILLS)) {
    const child = hostOf(run);
    // Every third dies while it reads its log again, and the others some time after a batch.
    const isReady = (): boolean => notesOf(run).some(({ batch }) => run % 3 === 2 || batch !== undefined);
    await Promise.race([until(isReady), child.ended]);
    await setTimeout(run % 3 === 2 ? 0 : Math.random() * 300);
    await killWhen(child, () => true);
    expect(child.stderr).toBe('');
  }
  const last = hostOf(KILLS);
  last.process.stdin.end();
  expect(await last.ended).toEqual({ code: 0, stdout: '', stderr: '' });

  const notes = range(KILLS + 1).flatMap(notesOf);
  const batches: Echoed[] = [];
  for (const batch of notes.flatMap(({ batch }) => batch ?? [])) {
    if (batch.id === batches.length) batches.push(batch);
    else expect(batch).toEqual(batches.at(-1));
  }
  const seen = new Map<number, number>();
  const parts = new Map<string, string[]>();
  for (const { key, id, nth } of recordsOf(batches)) {
    seen.set(key, (seen.get(key) ?? 0) + 1);
    expect(nth).toBe(seen.get(key));
    parts.set(id.slice(0, -2), [...(parts.get(id.slice(0, -2)) ?? []), id.at(-1)!]);
  }
  const acknowledged = notes.flatMap(({ push }) => push ?? []);
  expect(acknowledged.length).toBeGreaterThan(KILLS);
  expect(acknowledged.filter((push) => !parts.has(push))).toEqual([]);
  expect([...parts].filter(([, each]) => each.sort().join('') !== '01234')).toEqual([]);
});
