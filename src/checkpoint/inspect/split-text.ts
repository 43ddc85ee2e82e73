/**
 * Says where a split stands in the words of its input: a line, a row, an offset or a snapshot. A checkpoint is read
 * without the job, so the built-in sources' positions are known by their fields. Any other is shown as it is stored.
 */
import { show } from '../../base/errors.js';
import { counted, grouped } from '../../base/figures.js';
import { parseSplitName } from '../../connectors/files/stored/follow-position.js';
import type { SplitSnapshot } from '../stored/snapshot.js';

type Fields = Readonly<Record<string, unknown>>;

export function splitText({ name, position }: SplitSnapshot): { name: string; position: string } {
  if (position === undefined) return { name, position: 'the start' };
  const fields: Fields = Object(position);
  if (typeof fields.version !== 'number') return { name, position: show(position) };
  const isFollowed = 'past' in fields && 'head' in fields;
  return {
    name: (isFollowed ? parseSplitName(name)?.path : undefined) ?? name,
    position: placeIn(isFollowed ? Object(fields.file ?? fields) : fields) ?? show(position),
  };
}

function placeIn({ line, offset, row, snapshot, rows }: Fields): string | undefined {
  if (typeof line === 'number' && typeof offset === 'number') return `before line ${grouped(line)}`;
  if (typeof row === 'number') return `after ${counted(row, 'row')}`;
  if (typeof snapshot === 'number' && typeof rows === 'number') {
    return rows > 0 ? `in snapshot ${snapshot}, after ${counted(rows, 'row')}` : `before snapshot ${snapshot}`;
  }
  return typeof offset === 'number' ? `before offset ${offset}` : undefined;
}
