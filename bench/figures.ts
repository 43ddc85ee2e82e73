/** Prints a Markdown table's head. Rows follow one by one, so a long run that is cut short still shows something. */
export function printHead(heads: readonly string[]): void {
  printRow(heads);
  console.log(`|---|${'--:|'.repeat(heads.length - 1)}`);
}

export function printRow(cells: readonly string[]): void {
  console.log(`| ${cells.join(' | ')} |`);
}

/** To three digits. */
export function figure(value: number): string {
  return value.toLocaleString('en', { maximumSignificantDigits: 3 });
}

export function percent(share: number): string {
  return `${figure(share * 100)}%`;
}

export function size(sizeBytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(sizeBytes, 1)) / 3), 3);
  return `${figure(sizeBytes / 1000 ** power)} ${['B', 'kB', 'MB', 'GB'][power]}`;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1]! + sorted[sorted.length >> 1]!) / 2;
}

export function ratio(a: number, b: number): number {
  return Number((a / b).toPrecision(3));
}
