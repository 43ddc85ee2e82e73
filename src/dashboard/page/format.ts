/** Figures as people read them. One that is absent, or came as text because it is not finite, is a dash. */

import * as figures from '../../base/figures.js';

export const { counted } = figures;
export const NONE = '–';

type Figure = number | null | undefined;

const WHOLE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const EXACT = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 15 });
const SHORT = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
const CLOCK = new Intl.DateTimeFormat('en-GB', { timeStyle: 'medium' });

function finite(format: (value: number) => string): (value: Figure) => string {
  return (value) => (Number.isFinite(value) ? format(value!) : NONE);
}

export const whole = finite(WHOLE.format);
export const exact = finite(EXACT.format);
export const short = finite((value) => SHORT.format(Math.round(value * 100) / 100));
export const rate = finite((value) => `${short(value)}/s`);
export const percent = finite(figures.percent);
export const clock = finite(CLOCK.format);

export const bytes = finite((size) => {
  const power = [4, 3, 2, 1].find((each) => size >= 1024 ** each);
  return power === undefined ? `${Math.round(size)} B` : `${(size / 1024 ** power).toFixed(1)} ${'KMGT'[power - 1]}B`;
});

export const duration: (ms: Figure) => string = finite((ms) => {
  if (ms < 0) return `−${duration(-ms)}`;
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${Number((ms / 1000).toFixed(ms < 10_000 ? 2 : 1))} s`;
  const seconds = Math.round(ms / 1000);
  const [minutes, hours, days] = [Math.floor(seconds / 60), Math.floor(seconds / 3600), Math.floor(seconds / 86_400)];
  if (hours === 0) return `${minutes}m ${seconds % 60}s`;
  return days === 0 ? `${hours}h ${minutes % 60}m` : `${whole(days)}d ${hours % 24}h`;
});

/** In UTC. Event time can lie outside the range of a date. */
export const instant = finite((ms) => {
  const date = new Date(ms);
  return Number.isNaN(date.getTime())
    ? whole(ms)
    : date
        .toISOString()
        .replace('T', ' ')
        .replace(/\.\d+Z/, ' UTC');
});

export function watermark(value: Figure | string): string {
  const ms = Number(value ?? Number.NaN);
  if (ms === Infinity) return 'end of input';
  return ms === -Infinity ? 'no watermark' : instant(ms);
}
