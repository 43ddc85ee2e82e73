/** Reads the input no faster than its rate, and makes its worker fail when that is asked for. */
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Source } from 'millrace';
import { type Event, eventOf } from './input.js';
import { END_FILE, FAIL_FILE, type Site } from './site.js';

const EVENTS_PER_READ = 500;
const PAUSE_MS = 5;

function failIfAsked(root: string): void {
  const path = join(root, FAIL_FILE);
  if (!existsSync(path)) return;
  const failure = readFileSync(path, 'utf8');
  rmSync(path);
  // On a worker this ends only the thread.
  if (failure === 'exit') process.exit(1);
  throw new Error('An injected failure.');
}

export function paced(site: Site): Source<Event, number> {
  const { root, events, rate, startedAt } = site;
  return {
    splits: () => ['all'],
    async *read(_split, from = 0, { signal }) {
      for (let first = from; first < events || !existsSync(join(root, END_FILE)); ) {
        failIfAsked(root);
        const position = Math.min(first + EVENTS_PER_READ, events);
        if (position === first || Date.now() < startedAt + (position * 1000) / rate) {
          await sleep(PAUSE_MS, undefined, { signal });
          continue;
        }
        yield { records: Array.from({ length: position - first }, (_, i) => eventOf(site, first + i)), position };
        first = position;
      }
    },
  };
}
