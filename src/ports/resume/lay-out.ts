/** Makes a folder hold the log that was chosen for it. */
import { readFile, rename, truncate } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { syncFolder } from '../../base/disk.js';
import { FolderStore } from '../../objects/folder.js';
import { writeFile } from '../../objects/store.js';
import { FILE_HEADER } from '../stored/frames.js';
import { LOG_FILE } from '../stored/host-log.js';
import { namesIn } from '../stored/log-folders.js';
import { holesIn, type Survey } from './survey.js';

/**
 * What the log lacks becomes a gap, so the user must have accepted that. Pieces from other folders are copied. A log
 * that is whole and in its place is left as it is. Files are added before any is removed, so a crash loses nothing.
 */
export async function layOut(path: string, log: Survey, isInput: boolean): Promise<void> {
  const folder = await FolderStore.open(path);
  const before = await namesIn(path, LOG_FILE);
  const pieces = log.pieces.filter(({ start, end }) => end > Math.max(start, log.start));
  for (const piece of pieces) {
    const name = `${piece.start}.log`;
    if (dirname(piece.path) !== path) {
      const bytes = await readFile(piece.path);
      await writeFile(folder, name, (file) => file.append(bytes.subarray(0, piece.sizeBytes)));
      continue;
    }
    if (piece.isTorn) await truncate(piece.path, piece.sizeBytes);
    if (piece.path !== join(path, name)) await rename(piece.path, join(path, name));
  }

  const gaps = holesIn({ pieces, gaps: [], end: log.end }, log.start);
  // An output is read from its start, and an input from a checkpoint's position, which may lie in a gap.
  const start = !isInput && gaps[0]?.start === log.start ? gaps.shift()!.end : log.start;
  const added = [...gaps.map((gap) => `${gap.start}-${gap.end}.gap`), `${start}.start`];
  // The next push must not be appended to the file before a gap.
  if (isInput && gaps.at(-1)?.end === log.end) added.push(`${log.end}.log`);
  for (const name of added) {
    if (name.endsWith('.log')) await writeFile(folder, name, (file) => file.append(FILE_HEADER));
    else if (!before.includes(name)) await writeFile(folder, name, async () => {});
  }
  const wanted = new Set([...added, ...pieces.map((piece) => `${piece.start}.log`)]);
  for (const name of before) if (!wanted.has(name)) await folder.remove(name);
  await syncFolder(path);
}
