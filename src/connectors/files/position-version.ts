import { checkVersion } from '../stored-version.js';

/** Of the positions in a pipe and a followed file. */
export const POSITION_VERSION = 1;

export function checkPosition(position: { readonly version: number } | undefined): void {
  if (position !== undefined) checkVersion('a position of csv() or jsonl()', position.version, POSITION_VERSION);
}
