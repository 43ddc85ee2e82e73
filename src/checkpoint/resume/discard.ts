/**
 * The user's permission to drop a step's state. It acts once: a checkpoint lists the `discard` of the run that took it,
 * and those entries are spent. To discard the same step again, the user adds a checkpoint's number, as in `totals@41`.
 */
import { show } from '../../base/errors.js';
import type { Manifest } from '../stored/manifest.js';

export class Discard {
  private readonly spent: readonly string[];
  private readonly unspent: readonly string[];
  private readonly checkpoint: number;

  constructor(given: readonly string[], { discard = [], checkpoint }: Pick<Manifest, 'discard' | 'checkpoint'>) {
    this.spent = discard;
    this.unspent = given.filter((entry) => !discard.includes(entry));
    this.checkpoint = checkpoint;
  }

  allows(id: string): boolean {
    return this.unspent.some((entry) => entry === id || entry.replace(/@\d+$/, '') === id);
  }

  /** The entry that `discard` needs in order to drop the step's state now. */
  entryFor(id: string): string {
    if (!this.spent.includes(id)) return id;
    let number = this.checkpoint;
    while (this.spent.includes(`${id}@${number}`)) number++;
    return `${id}@${number}`;
  }

  /** The text of the option that drops these steps' state, for an error message. */
  advice(...ids: string[]): string {
    const entries = ids.map((id) => this.entryFor(id));
    const isAgain = entries.some((entry, i) => entry !== ids[i]);
    const why = isAgain ? '; it acts once, and the last run had it already, so the number asks for it again' : '';
    return `\`discard: [${entries.map(show).join(', ')}]\` (--discard${why})`;
  }
}
