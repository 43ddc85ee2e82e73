import { printable } from './print.js';

/** A longer cell pushes the rest of its own line along, and leaves the other lines alone. */
const MAX_ALIGNED = 64;

/** Lines of cells in columns, each printable and ended. A column that is empty throughout takes no room. */
export function inColumns(lines: readonly (readonly string[])[], indent = '  ', maxWidth = MAX_ALIGNED): string {
  const cells = lines.map((line) => line.map((cell) => printable(cell).replaceAll('\n', '\\n')));
  const widths: number[] = [];
  for (const line of cells) {
    for (const [i, { length }] of line.entries()) {
      widths[i] = Math.max(widths[i] ?? 0, Math.min(length, maxWidth));
    }
  }
  const padded = (line: readonly string[]): string[] =>
    line.flatMap((cell, i) => (widths[i] ? [cell.padEnd(widths[i])] : []));
  return cells.map((line) => `${(indent + padded(line).join('  ')).trimEnd()}\n`).join('');
}
