import { inspect } from 'node:util';
import { differencesOf } from './differences.js';
import { featuresOf } from './features.js';
import { run } from './run.js';
import { describe, type Scenario } from './scenario.js';

export type Outcome =
  | { readonly kind: 'equal'; readonly features: ReadonlySet<string>; readonly records: number }
  | { readonly kind: 'failed'; readonly report: string };

/** Runs a scenario clean and with chaos, and compares what the two commit. It is for the caller to bound the time. */
export async function trial(scenario: Scenario): Promise<Outcome> {
  const { graph, rounds } = scenario;
  const failure = (lines: string[]): Outcome => ({
    kind: 'failed',
    report: [...describe(scenario), ...lines].join('\n'),
  });
  let running = 'clean';
  try {
    const clean = await run(graph, rounds, scenario.clean);
    running = 'chaotic';
    const differences = differencesOf(clean, await run(graph, rounds, scenario.chaotic));
    if (differences.length > 0) return failure(differences);
    const records = [...clean.values()].reduce((sum, events) => sum + events.length, 0);
    return { kind: 'equal', features: featuresOf(scenario, clean), records };
  } catch (error) {
    // A random job may send upserts where they cannot go, and is then right to be refused.
    if (running === 'clean' && /fires more than once, and its results go through/.test(String(error))) {
      return { kind: 'equal', features: new Set(['refused: upserts both added up and passed on']), records: 0 };
    }
    return failure([`The ${running} run threw ${inspect(error)}`]);
  }
}
