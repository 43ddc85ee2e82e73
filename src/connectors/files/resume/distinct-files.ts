/** Leaves one name for each file, among names that may be links, other spellings or zipped copies. */
import { type BigIntStats, realpathSync, statSync } from 'node:fs';
import { FileContent } from '../file-content.js';
import { cannotRead, STANDARD_INPUT } from '../list-files.js';
import { coveredRanges } from '../stored/checksum.js';
import { type FileFacts, factsOf } from '../stored/facts.js';
import { WHOLE_BYTES } from '../stored/file-position.js';

export interface FoundFile {
  readonly name: string;
  readonly inode: string;
  readonly partition: string;
  readonly facts: FileFacts;
  /** Its zipped or unzipped copy, which holds nothing more and is not read. */
  readonly twin?: FoundFile;
}

export interface Comparing {
  readonly signal: AbortSignal;
  partitionOf?(path: string): string;
  /** The facts that the checkpoint stored, which tell which files were compared with their twins before. */
  readonly earlier?: readonly FileFacts[];
}

/** Undefined if the name means nothing that can be reached. */
export function exactStatOf(name: string): BigIntStats | undefined {
  try {
    return name === STANDARD_INPUT ? undefined : statSync(name, { bigint: true, throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Tells files apart at one moment. Some network file systems give every file the number 0. */
function inodeOf(name: string, { dev, ino }: BigIntStats): string {
  return ino === 0n ? realpathSync.native(name) : `${dev}:${ino}`;
}

export function inodeAt(name: string): string | undefined {
  const stats = exactStatOf(name);
  return stats && inodeOf(name, stats);
}

/** The name that `gzip` or `gunzip` gives a file. */
export function twinNameOf(name: string): string {
  return name.endsWith('.gz') ? name.slice(0, -'.gz'.length) : `${name}.gz`;
}

/** The regular files among `names`, in their order, and the other names. A file stands where its first name does. */
export async function distinctFiles(
  names: readonly string[],
  { signal, partitionOf, earlier = [] }: Comparing,
): Promise<{ files: FoundFile[]; others: string[] }> {
  const files = new Map<string, FoundFile>();
  const others: string[] = [];
  const keyOf = (inode: string, partition: string): string => `${inode} ${partition}`;
  for (const name of names) {
    const file = fileNamed(name, partitionOf);
    if (file === undefined) others.push(name);
    else if (!files.has(keyOf(file.inode, file.partition))) files.set(keyOf(file.inode, file.partition), file);
  }

  const compared = new Set(
    earlier.flatMap(({ stamp, twinStamp }) => (stamp && twinStamp ? `${stamp} ${twinStamp}` : [])),
  );
  const covers = (a: FoundFile, b: FoundFile): boolean => compared.has(`${a.facts.stamp} ${b.facts.stamp}`);
  for (const [zippedKey, zipped] of files) {
    if (!zipped.facts.path.endsWith('.gz')) continue;
    const inode = inodeAt(twinNameOf(zipped.facts.path));
    const plainKey = inode && keyOf(inode, zipped.partition);
    const plain = plainKey === zippedKey ? undefined : files.get(plainKey ?? '');
    if (plain === undefined) continue;
    const kept = covers(plain, zipped) ? plain : covers(zipped, plain) ? zipped : await longerOf(plain, zipped, signal);
    if (kept === undefined) continue;
    const twin = kept === plain ? zipped : plain;
    files.delete(kept === plain ? zippedKey : plainKey!);
    const facts = { ...kept.facts, twinStamp: twin.facts.stamp };
    files.set(kept === plain ? plainKey! : zippedKey, { ...kept, facts, twin });
  }
  return { files: [...files.values()], others };
}

function fileNamed(name: string, partitionOf: Comparing['partitionOf']): FoundFile | undefined {
  const stats = exactStatOf(name);
  if (!stats?.isFile()) return undefined;
  try {
    const facts = factsOf(name, stats);
    const partition = partitionOf?.(name) || partitionOf?.(facts.path) || '';
    return { name, inode: inodeOf(name, stats), partition, facts };
  } catch (error) {
    throw cannotRead(name, error);
  }
}

/** The file whose content starts with all of the other's, if there is one. */
function longerOf(plain: FoundFile, zipped: FoundFile, signal: AbortSignal): Promise<FoundFile | undefined> {
  return FileContent.of(plain.name, signal, (a) =>
    FileContent.of(zipped.name, signal, async (b) => {
      for (const [start, end] of coveredRanges(0, a.sizeBytes, WHOLE_BYTES)) {
        const bytes = await b.unzipped(start, end);
        if (!bytes.equals(a.read(start, start + bytes.length))) return undefined;
        if (bytes.length < end - start) return plain;
      }
      return (await b.unzipped(a.sizeBytes, a.sizeBytes + 1)).length > 0 ? zipped : plain;
    }),
  );
}
