/** Shows the result of a query while its job runs. */
import { setTimeout } from 'node:timers/promises';
import type { App } from '../../runtime/start.js';
import { comparatorOf } from '../../sql/expressions/order.js';
import { lineWriterOf, type ResultPorts, type Selection } from '../../sql/script/results.js';
import type { SelectStage } from '../../sql/script/stages.js';
import { isComposite, type Row } from '../../sql/types.js';
import { writeOut } from '../output.js';
import { printable } from '../print.js';
import type { Attendant } from '../run/run.js';
import { KeptRows } from './kept-rows.js';
import { Screen } from './screen.js';
import { tableLines } from './table-text.js';

const REFRESH_MS = 250;
/** The pause after a look at the job's table is this many times as long as the look, which the job has to serve. */
const PAUSE_PER_LOOK = 9;
const LINES_PER_WRITE = 1000;
/** The header, the rule and the count. */
const FRAME_LINES = 3;

type QueryApp = App<Required<ResultPorts>>;

/** With `mostRows` it is a table on the terminal, and otherwise JSON Lines. */
export function showResult({ selection }: SelectStage, mostRows: number | undefined): Attendant {
  return (app) =>
    mostRows === undefined
      ? printLines(app as QueryApp, selection)
      : new LiveTable(app as QueryApp, selection, mostRows).show();
}

/** Hands over the query's records, but no more than its LIMIT needs. Returns true if it has stopped the job for that. */
async function readOutput(
  app: QueryApp,
  { query, offset, limit }: Selection,
  take: (records: readonly (Row | string)[]) => unknown,
): Promise<boolean> {
  let wanted = query.compare === undefined ? offset + limit : Infinity;
  for await (const { records } of app.ports.output) {
    const taken = records.slice(0, wanted);
    await take(taken);
    wanted -= taken.length;
    if (wanted === 0) app.stop().catch(() => {});
  }
  return wanted === 0;
}

async function printLines(app: QueryApp, selection: Selection): Promise<boolean> {
  const { query, columns, offset, limit } = selection;
  const print = (lines: readonly unknown[]): unknown =>
    lines.length > 0 && writeOut(`${printable(lines.join('\n'))}\n`);
  const sorted = new KeptRows(offset + limit, query.compare);
  let skipped = 0;
  const isEnough = await readOutput(app, selection, (records) => {
    if (typeof records[0] !== 'string') return records.forEach((row) => void sorted.add(row as Row));
    const lines = records.slice(Math.max(0, offset - skipped));
    skipped += records.length;
    return print(lines);
  });
  // The first rows of a part of the input would pass for those of the whole.
  if (sorted.count === 0 || !(await hasFinished(app))) return isEnough;
  const [rows, lineOf] = [sorted.rows(), lineWriterOf(columns)];
  for (let start = offset; start < rows.length; start += LINES_PER_WRITE) {
    await print(rows.slice(start, start + LINES_PER_WRITE).map((row) => lineOf(row)));
  }
  return isEnough;
}

async function hasFinished(app: App): Promise<boolean> {
  await app.done.catch(() => {});
  return app.status().state === 'finished';
}

class LiveTable {
  readonly #screen = new Screen();
  /** The rows of the output, which for a query that changes them come only at the end. */
  readonly #final: KeptRows;
  /** The rows that are shown while the job runs. */
  #present: { rows: readonly Row[]; count: number } = { rows: [], count: 0 };

  constructor(
    private readonly app: QueryApp,
    private readonly selection: Selection,
    private readonly mostRows: number,
  ) {
    this.#final = this.#keeper();
  }

  async show(): Promise<boolean> {
    const ended = new AbortController();
    const refreshing = this.#screen.isLive ? this.#refresh(ended.signal) : undefined;
    let isEnough: boolean;
    try {
      isEnough = await readOutput(this.app, this.selection, (rows) => this.#take(rows as Row[]));
      await this.app.done;
    } catch (error) {
      this.#screen.end([]);
      throw error;
    } finally {
      ended.abort();
      await refreshing;
    }
    const isWhole = isEnough || (await hasFinished(this.app));
    this.#screen.end(this.#lines(isWhole ? this.#shown(this.#final) : this.#present));
    return isEnough;
  }

  #keeper(): KeptRows {
    const { query, offset, limit } = this.selection;
    return new KeptRows(
      offset + Math.min(limit, this.mostRows),
      query.compare ?? (query.isAppendOnly ? undefined : byValues(this.selection)),
    );
  }

  #shown(kept: KeptRows): { rows: readonly Row[]; count: number } {
    const { offset, limit } = this.selection;
    return { rows: kept.rows().slice(offset), count: Math.max(0, Math.min(kept.count - offset, limit)) };
  }

  #take(rows: readonly Row[]): void {
    for (const row of rows) this.#final.add(row);
    const { query, offset } = this.selection;
    if (!query.isAppendOnly) return;
    const { rows: first, count } = this.#shown(this.#final);
    // Of rows that come in no order, the latest show that the job is alive.
    const latest = [...this.#present.rows, ...rows.slice(-this.#room())].slice(-this.#room());
    this.#present = { rows: query.compare === undefined && offset === 0 ? latest : first, count };
  }

  #room(): number {
    return Math.max(1, Math.min(this.mostRows, this.#screen.height - FRAME_LINES));
  }

  #lines({ rows, count }: { rows: readonly Row[]; count: number }): string[] {
    return tableLines(this.selection.columns, rows, count, this.#screen.width);
  }

  async #refresh(signal: AbortSignal): Promise<void> {
    for (let pauseMs = REFRESH_MS; await setTimeout(pauseMs, true, { signal }).catch(() => false); ) {
      const startedAt = performance.now();
      if (!this.selection.query.isAppendOnly) await this.#look(signal);
      if (signal.aborted) return;
      const { rows, count } = this.#present;
      this.#screen.draw(this.#lines({ rows: rows.slice(0, this.#room()), count }));
      pauseMs = Math.max(REFRESH_MS, PAUSE_PER_LOOK * (performance.now() - startedAt));
    }
  }

  async #look(signal: AbortSignal): Promise<void> {
    const kept = this.#keeper();
    try {
      for await (const { row, copies } of this.app.ports.table.scan({}, { signal })) {
        for (let copy = 0; copy < copies; copy++) kept.add(row);
      }
      this.#present = this.#shown(kept);
    } catch {} // the job is restarting or has ended, and it reports its own failure
  }
}

/** An order in which rows keep their places while their values change: by the key, if there is one. */
function byValues({ query: { key, columns } }: Selection): (a: Row, b: Row) => number {
  const parts = columns
    .filter(({ name, type }) => (key?.includes(name) ?? true) && !isComposite(type))
    .map(({ name, type }) => ({ name, compare: comparatorOf(type) }));
  return (a, b) => {
    for (const { name, compare } of parts) {
      const [x, y] = [a[name], b[name]];
      const order = x === null || y === null ? Number(y === null) - Number(x === null) : compare(x, y);
      if (order !== 0) return order;
    }
    return 0;
  };
}
