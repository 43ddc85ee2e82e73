/** Numbers as people read them, the same in every locale. */

export function grouped(count: number): string {
  return Math.round(count).toLocaleString('en-US');
}

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function timeSpan(seconds: number): string {
  if (seconds < 59.95) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  const minutes = Math.floor(whole / 60);
  return minutes < 60 ? `${minutes}m ${whole % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function byteSize(sizeBytes: number): string {
  const power = [4, 3, 2, 1].find((each) => sizeBytes >= 1024 ** each);
  return power === undefined
    ? counted(sizeBytes, 'byte')
    : `${(sizeBytes / 1024 ** power).toFixed(1)} ${'KMGT'[power - 1]}B`;
}
