import type { ExternalLookup } from '../../contracts/internal/external-table.js';
import { arrayKeyReader, type Key, type KeyReader, type Keys, type Scalar } from '../../data/stored/key.js';

/** The keys of a lookup in an external table. They have the table's own form, and the table picks their key group. */
export class ExternalKeys implements Keys {
  readonly key: Key;
  private readonly values: Scalar[] = [];
  private readonly reader: KeyReader;

  constructor(
    readonly fields: readonly string[],
    private readonly table: ExternalLookup,
  ) {
    this.reader = arrayKeyReader(fields.length);
    this.key = this.reader.key;
  }

  read(record: unknown): boolean {
    return this.table.readKey(record, this.values) === undefined && this.reader.read(this.values);
  }

  hash(): number {
    return (this.table.keyGroup() << 24) | (this.reader.hash() & 0xffffff);
  }

  pick(record: unknown): Record<string, unknown> {
    return Object.fromEntries(this.fields.map((field) => [field, (record as Record<string, unknown>)?.[field]]));
  }

  current(): Record<string, unknown> {
    return Object.fromEntries(this.fields.map((field, i) => [field, this.values[i]]));
  }

  explain(record: unknown): string {
    return this.table.readKey(record, this.values) ?? this.reader.explain(this.values);
  }
}
