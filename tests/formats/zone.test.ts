import { Temporal } from 'temporal-polyfill';
import { expect, test } from 'vitest';
import { zoneNamed } from '../../src/formats/cells/zone.js';

const QUARTER_HOUR_MS = 900_000;

test.each([
  ['Europe/Berlin', '2026-03-29'],
  ['Europe/Berlin', '2026-10-25'],
  ['America/Santiago', '2026-09-06'],
  ['America/Santiago', '2026-04-05'],
  ['Australia/Lord_Howe', '2026-10-04'],
  ['Pacific/Apia', '2011-12-30'],
  ['Europe/London', '2026-01-15'],
  ['-03:30', '2026-01-15'],
])('wall times in %s around %s are the instants that Temporal gives', (name, date) => {
  const zone = zoneNamed(name);
  for (let step = -150; step < 250; step++) {
    const wallMs = Date.parse(date) + step * QUARTER_HOUR_MS;
    const wall = Temporal.PlainDateTime.from(new Date(wallMs).toISOString().slice(0, -1));
    expect(zone(wallMs), wall.toString()).toBe(wall.toZonedDateTime(name).epochMilliseconds);
  }
});
