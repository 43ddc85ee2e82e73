import { MillraceError, show } from '../base/errors.js';

/** For what a connector keeps in a checkpoint. `what` is the object of "The checkpoint holds". */
export function checkVersion(what: string, stored: number, known: number): void {
  if (stored === known) return;
  throw new MillraceError(
    `The checkpoint holds ${what} in version ${show(stored)}, and this release reads version ${known}. Upgrade Millrace.`,
  );
}
