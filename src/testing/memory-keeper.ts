import type { SinkWriter } from '../contracts/connector.js';
import type {
  Keeper,
  KeptChange,
  KeptPositions,
  KeptRestore,
  KeptStart,
  KeptTable,
} from '../contracts/internal/external-table.js';
import { storedCopyOf } from '../data/stored/value.js';

/** A writer is full with this many changes, so that a simulation meets the checkpoints that a full sink asks for. */
const FULL_CHANGES = 64;

interface PreparedChanges {
  readonly checkpoint: number;
  readonly changes: readonly KeptChange[];
}

/** Stands in for the tables that `keptIn` names. They start empty, and outlast a crash. */
export class MemoryKeeper implements Keeper {
  readonly guarantee = 'exactly-once';
  private readonly tables = new Map<string, { key: readonly string[]; rows: Map<string, KeptChange> }>();
  private committed: { run: string; checkpoint: number; positions: KeptPositions } | undefined;

  constructor(tables: readonly KeptTable[]) {
    for (const { id, key } of tables) this.tables.set(id, { key, rows: new Map() });
  }

  open(): SinkWriter<KeptChange, PreparedChanges> {
    const changes: KeptChange[] = [];
    return {
      write: (written) => void changes.push(...written),
      get isFull() {
        return changes.length >= FULL_CHANGES;
      },
      prepare: async (checkpoint) => ({ checkpoint, changes: changes.splice(0) }),
    };
  }

  async commitAll(all: readonly unknown[], { run, positions }: Parameters<Keeper['commitAll']>[1]): Promise<void> {
    const done = this.committed?.run === run ? this.committed.checkpoint : 0;
    const due = (all as PreparedChanges[]).filter(({ checkpoint }) => checkpoint > done);
    if (due.length === 0) return;
    for (const change of due.flatMap(({ changes }) => changes)) {
      const { key, rows } = this.tables.get(change.table)!;
      const fields = key.map((field) => (change.row as Record<string, unknown>)[field]);
      const name = JSON.stringify(fields.map((value) => (typeof value === 'string' ? [value] : String(value))));
      if (change.isGone) rows.delete(name);
      else rows.set(name, change);
    }
    this.committed = { run, checkpoint: Math.max(...due.map(({ checkpoint }) => checkpoint)), positions: positions! };
  }

  async findPositions(): ReturnType<Keeper['findPositions']> {
    return (
      this.committed && { ...(storedCopyOf(this.committed.positions) as KeptPositions), location: 'the simulation' }
    );
  }

  async startOf(table: string, { hasState }: KeptRestore): Promise<KeptStart> {
    return hasState ? { rewrites: false } : { rows: this.rowsOf(table), rewrites: false };
  }

  private async *rowsOf(table: string): AsyncGenerator<KeptChange[]> {
    yield Array.from(this.tables.get(table)!.rows.values(), (change) => storedCopyOf(change) as KeptChange);
  }
}
