import { checkVersion } from '../../stored-version.js';

/** Of the position in a pipe. */
export const POSITION_VERSION = 1;

export function checkPosition(position: { readonly version: number } | undefined): void {
  if (position !== undefined) checkVersion('a position of csv() or jsonl()', position.version, POSITION_VERSION);
}
