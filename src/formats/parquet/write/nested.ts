/** Takes the cells of nested columns apart into their leaves, each of which is a column of the file. */
import type { SchemaElement } from 'hyparquet-writer';
import { ByteBuffer } from '../../write/byte-buffer.js';
import type { Cell } from '../cells.js';
import { isNested, type Member } from '../nesting.js';
import { ColumnBuffer } from './column-buffer.js';
import { elementOf } from './elements.js';
import { addHybrid } from './hybrid.js';

const TIME_OF_DAY = {
  type: 'INT32',
  converted_type: 'TIME_MILLIS',
  logical_type: { type: 'TIME', isAdjustedToUTC: true, unit: 'MILLIS' },
} as const;

/** The member's part of a file's schema: its own element, and then those below it. */
export function elementsOf({ id, name, type, isNullable }: Omit<Member, 'typeName'>): SchemaElement[] {
  const own = { name, field_id: id, repetition_type: isNullable ? 'OPTIONAL' : 'REQUIRED' } as const;
  if (type.kind === 'timeOfDay') return [{ ...own, ...TIME_OF_DAY }];
  if (!isNested(type)) return [{ ...own, ...elementOf({ name, type, isNullable }) }];
  const { length: num_children } = type.members;
  const below = type.members.flatMap(elementsOf);
  if (type.kind === 'row') return [{ ...own, num_children }, ...below];
  const [annotation, repeated] = type.kind === 'array' ? (['LIST', 'list'] as const) : (['MAP', 'key_value'] as const);
  return [
    { ...own, num_children: 1, converted_type: annotation, logical_type: { type: annotation } },
    { name: repeated, repetition_type: 'REPEATED', num_children },
    ...below,
  ];
}

/** Where a field lies in a file's schema, and the highest levels that its entries can have. */
interface Place {
  readonly path: readonly string[];
  readonly repetition: number;
  readonly definition: number;
}

/** A leaf of a nested column. What it counts as rows are its entries: one for each value, null and empty list. */
export class LeafBuffer extends ColumnBuffer {
  private readonly repetitions = new ByteBuffer();
  private readonly definitions = new ByteBuffer();

  constructor(
    element: SchemaElement,
    readonly place: Place,
  ) {
    super({ ...element, repetition_type: 'OPTIONAL' });
  }

  addEntry(cell: Cell, repetition: number, definition: number): void {
    this.add(cell);
    this.repetitions.addByte(repetition);
    this.definitions.addByte(definition);
  }

  override clear(): void {
    super.clear();
    this.repetitions.length = this.definitions.length = 0;
  }

  /** How many rows of the table it has. */
  countRows(): number {
    return this.repetitions.written.reduce((rows, level) => rows + Number(level === 0), 0);
  }

  /** The first entry from this one on that begins a row, since a page must not end within a row. */
  rowStartFrom(entry: number): number {
    const found = this.repetitions.written.indexOf(0, entry);
    return found < 0 ? this.rows : found;
  }

  /** Adds both levels of those entries to an empty page. Returns how many of the entries have a value. */
  addLevelsTo(page: ByteBuffer, from: number, to: number): number {
    const { repetition, definition } = this.place;
    const definitions = this.definitions.bytes.subarray(from, to);
    addWithLength(page, this.repetitions.bytes.subarray(from, to), repetition);
    addWithLength(page, definitions, definition);
    return definitions.reduce((values, level) => values + Number(level === definition), 0);
  }
}

function addWithLength(page: ByteBuffer, levels: Uint8Array, highest: number): void {
  if (highest === 0) return;
  const start = page.reserve(4) + 4;
  page.length = start;
  addHybrid(page, levels, 32 - Math.clz32(highest));
  page.view.setInt32(start - 4, page.length - start, true);
}

/** Makes a buffer for each leaf of a file's schema, and counts its columns. `elements` lacks the root. */
export function buffersOf(elements: readonly SchemaElement[]): { buffers: ColumnBuffer[]; columns: number } {
  const buffers: ColumnBuffer[] = [];
  let next = 0;
  const visit = (outer: Place): void => {
    const element = elements[next++]!;
    const { name, repetition_type, num_children = 0 } = element;
    const place = {
      path: [...outer.path, name],
      repetition: outer.repetition + Number(repetition_type === 'REPEATED'),
      definition: outer.definition + Number(repetition_type !== 'REQUIRED'),
    };
    for (let i = 0; i < num_children; i++) visit(place);
    if (num_children === 0)
      buffers.push(outer.path.length > 0 ? new LeafBuffer(element, place) : new ColumnBuffer(element));
  };
  let columns = 0;
  for (; next < elements.length; columns++) visit({ path: [], repetition: 0, definition: 0 });
  return { buffers, columns };
}

/** Adds a cell whose first entry has that repetition level, and whose holder has that definition level. */
export type AddNested = (cell: Cell, repetition: number, definition: number) => void;

/** Takes the member's leaves off the front of `buffers`. `depth` counts the lists that the member is in. */
export function nestedAdder(member: Omit<Member, 'typeName'>, buffers: ColumnBuffer[], depth: number = 0): AddNested {
  const { type } = member;
  const step = Number(member.isNullable);
  if (!isNested(type)) {
    const leaf = buffers.shift() as LeafBuffer;
    return (cell, repetition, definition) => leaf.addEntry(cell, repetition, definition + (cell === null ? 0 : step));
  }
  const before = buffers.slice() as LeafBuffer[];
  const adders = type.members.map((each) => nestedAdder(each, buffers, depth + Number(type.kind !== 'row')));
  const leaves = before.slice(0, before.length - buffers.length);
  const addAll: AddNested = (cells, repetition, definition) => {
    for (let i = 0; i < adders.length; i++) adders[i]!((cells as Cell[])[i]!, repetition, definition);
  };
  const addItem = type.kind === 'array' ? adders[0]! : addAll;
  return (cell, repetition, definition) => {
    const items = cell as Cell[] | null;
    if (items === null || items.length === 0) {
      for (const leaf of leaves) leaf.addEntry(null, repetition, definition + (items === null ? 0 : step));
    } else if (type.kind === 'row') {
      addAll(items, repetition, definition + step);
    } else {
      for (let i = 0; i < items.length; i++)
        addItem(items[i]!, i === 0 ? repetition : depth + 1, definition + step + 1);
    }
  };
}
