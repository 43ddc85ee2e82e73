/** A receipt names a sink's last commit, for when its snapshot has expired. This is a stored format. */
import { MillraceError } from '../../../base/errors.js';
import type { Snapshot } from '../format/snapshots.js';
import { TAKE_TURNS } from '../format/snapshots.js';
import type { Table } from '../table.js';

const VERSION = 1;

/** The `commitUser` of a sink: its run, and a hash of its step. */
const SINK_USER = /^millrace-[A-Za-z\d]+-[\da-f]{16}$/;

interface Receipt {
  readonly version: number;
  readonly identifier: number;
}

const receiptPath = (user: string): string => `millrace/${user}`;

export function writeReceipt({ folder }: Table, user: string, identifier: number): Promise<void> {
  const receipt: Receipt = { version: VERSION, identifier };
  return folder.store.write(receiptPath(user), Buffer.from(JSON.stringify(receipt)), { isHint: true });
}

/** The checkpoint that the receipt names, or -1 if there is no receipt. */
export async function readReceipt({ folder }: Table, user: string): Promise<number> {
  const path = receiptPath(user);
  const receipt = await folder.readJson<Receipt | null>(path);
  if (receipt === undefined) return -1;
  if (receipt !== null && receipt.version > VERSION) {
    throw new MillraceError(`A later Millrace wrote the receipt ${path} in ${folder.location}. Upgrade Millrace.`);
  }
  if (receipt?.version === VERSION && Number.isInteger(receipt.identifier)) return receipt.identifier;
  throw folder.damaged(path, 'it is no receipt');
}

/** Throws if the snapshots show that the commit which the sink's receipt names is not among them. */
export async function checkReceipt(table: Table, user: string): Promise<void> {
  const identifier = await readReceipt(table, user);
  if (identifier < 0) return;
  let isLost = false;
  for await (const { id, commitUser, commitIdentifier } of table.snapshots.back(await table.snapshots.latestId())) {
    isLost = commitUser === user ? commitIdentifier < identifier : id === 1;
    if (commitUser === user) break;
  }
  if (!isLost) return;
  throw new MillraceError(
    `The table ${table.location} lacks what this sink committed for checkpoint ${identifier}: another writer has ` +
      `replaced that snapshot, or the table was rolled back. ${TAKE_TURNS} Write those records again, or remove the ` +
      `table's file ${receiptPath(user)} to go on with what the latest checkpoint still holds.`,
  );
}

/** Before these snapshots, oldest first, expire: a sink may have died between its commit and its receipt. */
export async function completeReceipts(table: Table, snapshots: readonly Snapshot[]): Promise<void> {
  const lasts = new Map(snapshots.map(({ commitUser, commitIdentifier }) => [commitUser, commitIdentifier]));
  for (const [user, identifier] of lasts) {
    if (SINK_USER.test(user) && (await readReceipt(table, user)) < identifier)
      await writeReceipt(table, user, identifier);
  }
}
