/** Holds one sink's committed files to the model, after every life. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export class CommittedOutput {
  /** The model's rows, which are all different, that are not yet committed. */
  private readonly awaited: Set<string>;
  private readonly expected: ReadonlySet<string>;
  private readonly texts = new Map<string, string>();
  /** Files whose rename a power cut took back. Each must come again, unchanged. */
  private readonly withdrawn = new Set<string>();

  constructor(
    private readonly dir: string,
    rows: readonly object[],
  ) {
    this.expected = new Set(rows.map((row) => JSON.stringify(row)));
    this.awaited = new Set(this.expected);
  }

  get rowsLeft(): number {
    return this.awaited.size;
  }

  check(): void {
    const names = new Set(this.names().filter((name) => name.endsWith('.jsonl')));
    for (const name of this.texts.keys()) {
      if (!names.has(name) && !this.withdrawn.has(name)) throw this.error(`has lost the committed file ${name}`);
    }
    for (const name of names) {
      const text = readFileSync(join(this.dir, name), 'utf8');
      if (!this.texts.has(name)) this.accept(name, text);
      else if (this.texts.get(name) !== text) throw this.error(`has changed the committed file ${name}`);
      this.withdrawn.delete(name);
    }
  }

  checkAfterPowerCut(): void {
    const names = new Set(this.names());
    for (const name of this.texts.keys()) if (!names.has(name)) this.withdrawn.add(name);
    this.check();
  }

  checkComplete(): void {
    const [missing] = this.awaited;
    if (missing !== undefined) throw this.error(`lacks ${this.awaited.size} rows, such as ${missing}`);
    const [withdrawn] = this.withdrawn;
    if (withdrawn !== undefined) throw this.error(`never got ${withdrawn} back after a power cut`);
    const stray = this.names().find((name) => !this.texts.has(name));
    if (stray !== undefined) throw this.error(`has the stray file ${stray}`);
  }

  private accept(name: string, text: string): void {
    if (!text.endsWith('\n')) throw this.error(`has ${name}, which is cut short`);
    for (const row of text.slice(0, -1).split('\n')) {
      if (this.awaited.delete(row)) continue;
      throw this.error(`${this.expected.has(row) ? 'repeats the row' : 'has the wrong row'} ${row} in ${name}`);
    }
    this.texts.set(name, text);
  }

  private names(): string[] {
    return existsSync(this.dir) ? readdirSync(this.dir) : [];
  }

  private error(problem: string): Error {
    return new Error(`${this.dir} ${problem}.`);
  }
}
