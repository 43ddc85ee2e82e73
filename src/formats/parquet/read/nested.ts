/**
 * Puts the cells of a nested column together from its leaves. Each leaf is a column of the file, with one entry for each
 * value, null and empty list. An entry's repetition level says which list it continues, and its definition level says how
 * much of its path is there.
 */
import type { SchemaTree } from 'hyparquet';
import { show } from '../../../base/errors.js';
import type { Cell } from '../cells.js';
import { isNested, type Member } from '../nesting.js';
import type { Decoder } from './decoders.js';
import type { FetchedFile } from './fetched-file.js';
import type { Footer } from './footer.js';
import { type Levels, Pages } from './pages.js';

/** `stored` is the member as the file has it, and `wanted` is the one that it has since become. */
export type LeafDecoder = (field: SchemaTree, stored: Member, wanted: Member) => Decoder;

type ReadCell = () => Cell;

/** One leaf's entries for the rows that are being put together. */
class Leaf {
  repetitions: number[] = [];
  definitions: number[] = [];
  values: unknown[] = [];
  /** The next of those entries. */
  at = 0;
  private pages: Pages | undefined = undefined;
  private group = -1;
  /** The next entry of the row group, and how many that has. */
  private entry = 0;
  private entries = 0;

  constructor(
    private readonly footer: Footer,
    private readonly field: SchemaTree,
    private readonly levels: Levels,
    private readonly decoder: Decoder,
  ) {}

  /** Takes the entries of the next rows, which are in one row group. A row may span pages. */
  async take(file: FetchedFile, rows: number): Promise<void> {
    [this.repetitions, this.definitions, this.values, this.at] = [[], [], [], 0];
    while (this.entry === this.entries) this.enterNextGroup();
    const pages = this.pages!;
    for (let begun = 0; begun <= rows && this.entry < this.entries; ) {
      if (!pages.has(this.entry)) await file.seek(pages, this.entry);
      const { repetitions, definitions } = pages;
      const start = this.entry - pages.pageStart;
      let end = start;
      for (; end < definitions.length && (repetitions[end] !== 0 || ++begun <= rows); end++) {
        this.repetitions.push(repetitions[end]!);
        this.definitions.push(definitions[end]!);
      }
      for (const value of pages.values(this.entry, end - start)) this.values.push(value);
      this.entry += end - start;
    }
  }

  private enterNextGroup(): void {
    const { footer, field, levels, decoder } = this;
    const isOwn = (path: readonly string[] = []): boolean => field.path.every((name, i) => name === path[i]);
    const columns = footer.metadata.row_groups[++this.group]?.columns;
    const chunk = columns?.find(({ meta_data }) => isOwn(meta_data?.path_in_schema))?.meta_data;
    if (chunk === undefined) throw new Error(`the column ${show(field.path.join('.'))} lacks rows`);
    this.pages = new Pages({ element: field.element, chunk, fileBytes: footer.fileBytes, decoder, levels }, 0);
    [this.entry, this.entries] = [0, Number(chunk.num_values)];
  }
}

export class NestedColumn {
  private readonly leaves: Leaf[] = [];
  private readonly readCell: ReadCell;

  constructor(
    private readonly footer: Footer,
    private readonly field: SchemaTree,
    [stored, wanted]: readonly [stored: Member, wanted: Member],
    private readonly decoderOf: LeafDecoder,
  ) {
    this.readCell = this.readerOf(field, stored, wanted, { repetition: 0, definition: 0 });
  }

  /** The cells of the next rows, which are in one row group. */
  async next(file: FetchedFile, rows: number): Promise<Cell[]> {
    await Promise.all(this.leaves.map((leaf) => leaf.take(file, rows)));
    const cells = Array.from({ length: rows }, this.readCell);
    if (this.leaves.some(({ at, values }) => at !== values.length)) throw this.damaged();
    return cells;
  }

  /** `outer` has the levels of the group that holds the field. */
  private readerOf(field: SchemaTree, stored: Member, wanted: Member, outer: Levels): ReadCell {
    const own = { ...outer, definition: outer.definition + Number(field.element.repetition_type === 'OPTIONAL') };
    if (isNested(stored.type) !== field.children.length > 0) throw this.damaged();
    if (!isNested(stored.type)) return this.leafReaderOf(field, stored, wanted, own);
    const from = this.leaves.length;
    const read = (stored.type.kind === 'row' ? this.rowReaderOf : this.listReaderOf)(field, stored, wanted, own);
    const leaves = this.leaves.slice(from);
    const first = leaves[0]!;
    const least = own.definition + Number(stored.type.kind !== 'row');
    return () => {
      const definition = first.definitions[first.at]!;
      if (definition >= least) return read();
      for (const leaf of leaves) leaf.at++;
      return definition < own.definition ? null : [];
    };
  }

  private leafReaderOf(field: SchemaTree, stored: Member, wanted: Member, levels: Levels): ReadCell {
    const leaf = new Leaf(this.footer, field, levels, this.decoderOf(field, stored, wanted));
    this.leaves.push(leaf);
    // Rows must not share the bytes of a dictionary's entry, or keep a whole page alive.
    if (wanted.type.kind === 'bytes') return () => (leaf.values[leaf.at++] as Uint8Array | null)?.slice() ?? null;
    return () => leaf.values[leaf.at++] as Cell;
  }

  /** A member that has been dropped is read too, since it may be the only one that tells whether the row is null. */
  private readonly rowReaderOf = (field: SchemaTree, stored: Member, wanted: Member, levels: Levels): ReadCell => {
    const members = membersOf(wanted);
    const parts = membersOf(stored).map((member) => {
      const place = members.findIndex(({ id }) => id === member.id);
      const child = field.children.find(({ element }) => element.name === member.name);
      if (child === undefined) throw this.damaged();
      return { place, read: this.readerOf(child, member, members[place] ?? member, levels) };
    });
    return () => {
      const cells = new Array<Cell>(members.length).fill(null);
      for (const { place, read } of parts) {
        const cell = read();
        if (place >= 0) cells[place] = cell;
      }
      return cells;
    };
  };

  /** Reads an array or a map that has at least one item. */
  private readonly listReaderOf = (field: SchemaTree, stored: Member, wanted: Member, outer: Levels): ReadCell => {
    const repeated = field.children[0]!;
    const levels = { repetition: outer.repetition + 1, definition: outer.definition + 1 };
    const members = membersOf(stored);
    // In the older form of a list, the repeated field is itself the element.
    const isElement =
      stored.type.kind === 'array' && (repeated.children.length !== 1 || repeated.element.name === 'array');
    const children = isElement ? [repeated] : repeated.children;
    if (repeated.element.repetition_type !== 'REPEATED' || children.length !== members.length) throw this.damaged();
    const from = this.leaves.length;
    const [readFirst, readSecond] = members.map((member, i) =>
      this.readerOf(children[i]!, member, membersOf(wanted)[i]!, levels),
    );
    const readItem = readSecond === undefined ? readFirst! : () => [readFirst!(), readSecond()];
    const first = this.leaves[from]!;
    return () => {
      const items = [readItem()];
      while (first.repetitions[first.at] === levels.repetition) items.push(readItem());
      return items;
    };
  };

  private damaged(): Error {
    return new Error(`the column ${show(this.field.element.name)} is not nested as its schema says`);
  }
}

function membersOf({ type }: Member): readonly Member[] {
  return isNested(type) ? type.members : [];
}
