/** The files that take the place of those which a compaction has picked. */

import type { Tree } from '../contents.js';
import { deserializeRow } from '../format/binary-row.js';
import { isRetraction, pushChange, type Tuple } from '../format/cells.js';
import { type FileEntry, removalOf } from '../format/manifest-records.js';
import { type Visit, walkByKey } from '../merge/by-key.js';
import { countedAmong } from '../read/scan.js';
import type { Table } from '../table.js';
import { discard, FileRoller } from '../write/files.js';
import { needsLifting, type Picked } from './pick.js';
import { RecordExpiry } from './record-expiry.js';
import { largeEnoughBytesOf } from './settings.js';

/** Files whose keys overlap, and no other's. */
interface Section {
  readonly files: FileEntry[];
  readonly first: Tuple;
  last: Tuple;
}

export class Rewrite {
  /** The manifest entries of the files that were merged away or moved to another level. */
  private readonly moves: FileEntry[] = [];
  private readonly rows: FileRoller;
  private readonly changelog: FileRoller;
  private readonly changes: Tuple[] = [];
  private readonly taken: ReadonlySet<FileEntry>;
  /** Only a compaction that leaves no older level drops records, since one of those could come back to life. */
  private readonly expiry: RecordExpiry | undefined;

  constructor(
    private readonly table: Table,
    tree: Tree,
    private readonly picked: Picked,
  ) {
    const place = { ...tree, isCompacted: true, buckets: tree.files[0]!._TOTAL_BUCKETS };
    this.rows = new FileRoller(table, { ...place, kind: 'data', level: picked.level });
    this.changelog = new FileRoller(table, { ...place, kind: 'changelog' });
    this.taken = new Set(picked.taken);
    this.expiry = picked.older.length === 0 ? RecordExpiry.of(table) : undefined;
  }

  async run(): Promise<{ entries: FileEntry[]; changelog: FileEntry[] }> {
    const sections = this.sectionsOf(this.picked.taken);
    let waiting: Section[] = [];
    for (const section of sections) {
      const [file, other] = section.files as [FileEntry, FileEntry?];
      if (other !== undefined || !(await this.canMove(file, sections.length === 1))) {
        waiting.push(section);
        continue;
      }
      await this.merge(waiting);
      waiting = [];
      const { level } = this.picked;
      if (file._FILE._LEVEL !== level)
        this.moves.push(removalOf(file), { ...file, _FILE: { ...file._FILE, _LEVEL: level } });
    }
    await this.merge(waiting);
    return { entries: [...this.moves, ...this.rows.entries], changelog: await this.changelog.end() };
  }

  discard(): Promise<void> {
    return discard(this.table, [...this.rows.entries, ...this.changelog.entries]);
  }

  private readonly sectionOf = (file: FileEntry): Section => {
    const { key } = this.table.schema;
    const { _MIN_KEY, _MAX_KEY } = file._FILE;
    return { files: [file], first: deserializeRow(key, _MIN_KEY), last: deserializeRow(key, _MAX_KEY) };
  };

  private sectionsOf(files: readonly FileEntry[]): Section[] {
    const { compareKeys } = this.table.schema;
    const sections: Section[] = [];
    for (const single of files.map(this.sectionOf).sort((a, b) => compareKeys(a.first, b.first))) {
      const open = sections.at(-1);
      if (open === undefined || compareKeys(open.last, single.first) < 0) {
        sections.push(single);
        continue;
      }
      open.files.push(...single.files);
      if (compareKeys(open.last, single.last) < 0) open.last = single.last;
    }
    return sections;
  }

  private async canMove(file: FileEntry, isAlone: boolean): Promise<boolean> {
    const { table } = this;
    const { _LEVEL, _FILE_SIZE, _DELETE_ROW_COUNT } = file._FILE;
    if (_LEVEL === 0 && needsLifting(table)) return false;
    if (this.picked.older.length === 0 && _DELETE_ROW_COUNT !== 0) return false;
    if (!isAlone && _FILE_SIZE < largeEnoughBytesOf(table.schema)) return false;
    return !(await this.expiry?.mayConcern(file));
  }

  private async merge(sections: readonly Section[]): Promise<void> {
    if (sections.length === 0) return;
    const { table } = this;
    const { compareKeys } = table.schema;
    const files = sections.flatMap((section) => section.files);
    const overlaps = ({ first, last }: Section): boolean =>
      compareKeys(last, sections[0]!.first) >= 0 && compareKeys(first, sections.at(-1)!.last) <= 0;
    const lifts = needsLifting(table);
    const consulted = lifts ? this.picked.older.filter((file) => overlaps(this.sectionOf(file))) : [];
    for await (const tuples of walkByKey(table, [...files, ...consulted], lifts ? this.lift : this.fold)) {
      await this.rows.add(tuples);
      await this.changelog.add(this.changes.splice(0));
    }
    await this.rows.end();
    for (const file of files) this.moves.push(removalOf(file));
  }

  private readonly fold: Visit = (records, _from, out) => {
    const live = this.expiry === undefined ? records : records.filter(this.expiry.isLive);
    if (live.length > 0) this.keep(this.table.engine.merge(live), out);
  };

  /** Merges level 0 with the row that the key has, on whichever level that is, and notes the difference. */
  private readonly lift: Visit = (records, from, out) => {
    const { table, taken, expiry } = this;
    if (!from.some((file) => taken.has(file))) return;
    const counted = countedAmong(records, from);
    const live = expiry === undefined ? counted : counted.filter(expiry.isLive);
    const fileOf = (record: Tuple): FileEntry => from[records.indexOf(record)]!;
    const stored = counted.find((record) => fileOf(record)._FILE._LEVEL > 0);
    if (table.engine.name === 'first-row' && stored !== undefined && !taken.has(fileOf(stored))) return;
    const isFresh = counted.length > Number(stored !== undefined);
    const row = live.length > 0 ? table.engine.merge(live) : undefined;
    if (row !== undefined) this.keep(row, out);
    const isSame = table.engine.name === 'first-row' && row === stored;
    if (!isFresh || isSame || table.producer !== 'lookup') return;
    pushChange(this.changes, stored, row, table.schema.options.flag('changelog-producer.row-deduplicate'));
  };

  private keep(row: Tuple, out: Tuple[]): void {
    if (this.picked.older.length > 0 || !isRetraction(row)) out.push(row);
  }
}
