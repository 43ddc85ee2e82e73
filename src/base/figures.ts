/** Numbers as people read them, the same in every locale. */

export function grouped(count: number): string {
  return String(Math.round(count)).replace(/\B(?=(?:\d{3})+$)/g, ',');
}

export function counted(count: number, noun: string): string {
  return `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;
}

export function timeSpan(seconds: number): string {
  if (seconds < 59.95) return `${seconds.toFixed(1)}s`;
  const whole = Math.round(seconds);
  const minutes = Math.floor(whole / 60);
  const hours = Math.floor(minutes / 60);
  if (hours >= 48) return `${grouped(Math.floor(hours / 24))}d ${hours % 24}h`;
  return minutes < 60 ? `${minutes}m ${whole % 60}s` : `${hours}h ${minutes % 60}m`;
}

export function spanOfMs(durationMs: number): string {
  return Math.abs(durationMs) < 999.5 ? `${Math.round(durationMs)}ms` : timeSpan(durationMs / 1000);
}

export function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

export function byteSize(sizeBytes: number): string {
  const power = [4, 3, 2, 1].find((each) => sizeBytes >= 1024 ** each);
  return power === undefined
    ? counted(sizeBytes, 'byte')
    : `${(sizeBytes / 1024 ** power).toFixed(1)} ${'KMGT'[power - 1]}B`;
}
