/** The list of a checkpoint's steps and sources, for people. */

import { byteSize, counted } from '../../base/figures.js';
import type { StateOverview } from '../../checkpoint/inspect/types.js';
import { timeText } from '../../plan/state-view.js';
import { inColumns } from '../columns.js';

const LISTED_SPLITS = 5;
const LISTED_POSITION_CHARACTERS = 60;

export function overviewText({ steps, sources }: StateOverview): string {
  const lines = steps.map(({ id, description, key, states, sizeBytes }) => [
    id,
    byteSize(sizeBytes),
    key.join(', ') || '-',
    states.join(', '),
    description,
  ]);
  const header = ['STEP', 'ON DISK', 'KEY', 'STATES', 'KIND'];
  const stepsText = steps.length === 0 ? 'No step has state.\n' : inColumns([header, ...lines], '');
  return sources.length === 0
    ? stepsText
    : `${stepsText}\n${sourcesText(sources, LISTED_SPLITS, LISTED_POSITION_CHARACTERS)}`;
}

export function sourcesText(sources: StateOverview['sources'], limit: number, characters: number = Infinity): string {
  const cut = (text: string): string => (text.length > characters ? `${text.slice(0, characters)}…` : text);
  const lines = sources.flatMap(({ id, splits }) => {
    const listed = splits
      .slice(0, limit)
      .map(({ name, position, watermark, isDone }) => [id, name, watermarkText(watermark, isDone), cut(position)]);
    if (splits.length === 0) return [[id, 'none yet']];
    return splits.length > limit ? [...listed, [id, `and ${counted(splits.length - limit, 'more split')}`]] : listed;
  });
  return inColumns([['SOURCE', 'SPLIT', 'WATERMARK', 'POSITION'], ...lines], '');
}

function watermarkText(watermark: number, isDone: boolean): string {
  if (isDone) return 'ended';
  return Number.isFinite(watermark) ? timeText(watermark) : '-';
}
