import { MillraceError, show } from '../../core/errors.js';

/** Of the positions in a file, a pipe and a followed file. */
export const POSITION_VERSION = 1;

export function checkPosition(position: { readonly version: number } | undefined): void {
  if (position !== undefined) checkVersion('a position of csv() or jsonl()', position.version, POSITION_VERSION);
}

export function checkVersion(what: string, stored: number, known: number): void {
  if (stored === known) return;
  throw new MillraceError(
    `The checkpoint holds ${what} in version ${show(stored)}, and this release reads version ${known}. Upgrade Millrace.`,
  );
}
