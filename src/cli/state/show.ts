import { MillraceError, show } from '../../base/errors.js';
import { byteSize } from '../../base/figures.js';
import { withLatest } from '../../checkpoint/inspect/latest.js';
import { overviewOf } from '../../checkpoint/inspect/read.js';
import type { StateOverview, StateQuery } from '../../checkpoint/inspect/types.js';
import type { FileStore } from '../../objects/store.js';
import { writeOut } from '../output.js';
import { jsonLine, say, warn } from '../print.js';
import { locate } from './locate.js';
import { overviewText, sourcesText } from './overview-text.js';
import { RowText } from './row-text.js';
import { pagesOf } from './scan.js';

interface StateFlags {
  readonly limit?: number;
  readonly whole?: boolean;
  readonly json?: boolean;
}

const SCANNED_ROWS = 100;

export async function showState(dir: string, id: string | undefined, key: string[], flags: StateFlags): Promise<void> {
  const { files } = await locate(dir);
  const overview = await withLatest(files, overviewOf);
  const source = overview.sources.find((each) => each.id === id);
  if (id !== undefined && source === undefined) {
    const fields = overview.steps.find((step) => step.id === id)?.key.length;
    const isGet = key.length > 0 && key.length === fields;
    const limit = flags.limit ?? (isGet || flags.json ? Infinity : SCANNED_ROWS);
    return showRows(files, overview, { step: id, key, limit, isWhole: isGet || flags.whole }, flags);
  }
  if (key.length > 0) throw new MillraceError(`${show(id)} is a source, which has no keys. Leave the key out.`);
  const { checkpoint } = overview;
  if (flags.json)
    return writeOut(jsonLine(source ? { checkpoint, ...source } : { ...overview, location: files.location }, tagged));
  introduce(files, overview);
  await writeOut(source ? sourcesText([source], flags.limit ?? Infinity) : overviewText(overview));
}

async function showRows(
  files: FileStore,
  overview: StateOverview,
  query: StateQuery,
  { json }: StateFlags,
): Promise<void> {
  const text = new RowText();
  let count = 0;
  let hasMore = false;
  let hasCut = false;
  let reading: number | undefined;
  // One row more tells whether the limit has left any out.
  for await (const { checkpoint, rows } of pagesOf(files, { ...query, limit: query.limit + 1 })) {
    if (reading === undefined && !json) introduce(files, { ...overview, checkpoint });
    if (checkpoint !== (reading ?? checkpoint)) {
      warn(`The job has removed checkpoint ${reading}. The rows from here on are of checkpoint ${checkpoint}.`);
    }
    reading = checkpoint;
    const shown = rows.slice(0, query.limit - count);
    await writeOut(json ? shown.map((row) => jsonLine({ ...row, checkpoint }, tagged)).join('') : text.of(shown));
    count += shown.length;
    hasCut ||= shown.some(({ isCut }) => isCut);
    hasMore = rows.length > shown.length;
    if (hasMore) break;
  }
  if (hasMore) say('There are more rows. Raise --limit, or give a key.');
  else if (count === 0 && !json)
    say(`${show(query.step)} holds nothing${query.key.length > 0 ? ' for that key' : ''}.`);
  if (hasCut) say('Some values are cut. Add --whole to see all of them.');
}

function introduce({ location }: FileStore, overview: StateOverview): void {
  const { checkpoint, isSavepoint, isFinished, inFlightBytes } = overview;
  const what = isSavepoint ? `Savepoint of checkpoint ${checkpoint}` : `Checkpoint ${checkpoint}`;
  say(`${what}, in ${location}.${isFinished ? ' The job had finished, which closes every window.' : ''}`);
  if (inFlightBytes > 0) say(`It also holds ${byteSize(inFlightBytes)} of records in flight, which are not shown.`);
}

/** Tags the numbers that JSON lacks. A watermark that is not finite becomes null. */
function tagged(name: string, field: unknown): unknown {
  if (typeof field === 'bigint') return { $bigint: String(field) };
  const isTagged = typeof field === 'number' && !Number.isFinite(field) && name !== 'watermark';
  return isTagged ? { $number: String(field) } : field;
}
