import { type App, type Diagnosis, start } from 'millrace';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import ailing, { type Problem } from './ailing-job.js';
import quickCalls from './quick-calls-job.js';

const CASES: [Problem, Diagnosis['kind'], step: string | undefined, problem: RegExp, remedy: RegExp][] = [
  ['slow step', 'bottleneck', 'totals', /'totals' is the bottleneck: it spends \d+% of its time computing/, /cheaper/],
  ['slow sink', 'bottleneck', 'out', /'out' is the bottleneck: .* waiting for its writes/, /what it writes to/],
  ['slow service', 'bottleneck', 'enrich', /'enrich' is the bottleneck: .* its calls/, /`concurrency`/],
  [
    'hot key',
    'hot-key',
    'totals',
    /key \{ user: 'crawler' \} has [5-8]\d% of the records of 'totals'/,
    /one more field/,
  ],
  ['slow prepare', 'slow-checkpoints', 'out', /interval of 2.0s.*the sink 'out' making its output durable/, /Speed up/],
  ['slow commit', 'slow-checkpoints', undefined, /Checkpoints take .* the sinks' commits/, /Speed up/],
  [
    'silent split',
    'time-held',
    'visits',
    /split 'west' of 'visits' .* 'per-second' waits. It has given no record/,
    /`idle`/,
  ],
  ['silent split and no window', 'time-held', 'visits', /so nothing expires in 'last-visit'/, /`idle`/],
  ['late records', 'rejecting', 'per-second', /has rejected [\d,]+ records .* such as \{ user/, /`disorder`/],
  ['wrong clock', 'time-held', 'visits', /split 'west' of 'visits' .* (59m|1h 0m).* behind/, /clock/],
  [
    'quiet source',
    'quiet-source',
    'visits',
    /no record for .* event time stands at 20.* 'per-second' waits/,
    /whenQuiet/,
  ],
  ['endless loop', 'stuck', 'totals', /Worker 0 has not answered .* in 'totals'/, /endless loop/],
  ['growing state', 'growing-state', 'totals', /only grows: by [\d,]+ entries .* the value state 'visits'/, /`ttl`/],
];

const apps = new Map<Problem, App>();
let amidQuickCalls: App;
const logs = new Map<Problem, string[]>();

// Each problem has to last for some seconds, so the jobs all run at once.
beforeAll(async () => {
  for (const problem of ['none' as const, ...CASES.map(([problem]) => problem).reverse()]) {
    const lines: string[] = [];
    const logger = { debug() {}, info() {}, warn: (line: string) => lines.push(line), error() {} };
    const workers = ['none', 'hot key', 'silent split'].includes(problem) ? 2 : 1;
    const checkpoint = problem === 'none' ? '8s' : '2s';
    const app = await start(ailing, { params: { problem }, workers, checkpoint, logger, restart: false });
    app.done.catch(() => {});
    apps.set(problem, app);
    logs.set(problem, lines);
  }
  amidQuickCalls = await start(quickCalls, { workers: 1 });
});

afterAll(async () => {
  await Promise.allSettled([...apps.values(), amidQuickCalls].map((app) => app.stop({ deadline: '0ms' })));
});

test.each(CASES)('%s is diagnosed as %s, and logged', async (planted, kind, step, problem, remedy) => {
  const expected = { kind, step, problem: expect.stringMatching(problem), remedy: expect.stringMatching(remedy) };
  const status = await vi.waitFor(
    () => {
      const status = apps.get(planted)!.status();
      expect(status.diagnoses).toContainEqual(expected);
      expect(logs.get(planted)).not.toEqual([]);
      return status;
    },
    { timeout: 100_000, interval: 200 },
  );
  expect(status.healthy).toBe(kind !== 'stuck');
  if (kind === 'time-held') expect(status.heldBy).toBe('visits: west');
});

test('a slow step is the bottleneck, and not the quick calls before and after it', async () => {
  const { diagnoses, steps } = await vi.waitUntil(
    () => {
      const status = amidQuickCalls.status();
      return status.diagnoses.some(({ kind }) => kind === 'bottleneck') && status;
    },
    { timeout: 60_000, interval: 200 },
  );
  expect(diagnoses.find(({ kind }) => kind === 'bottleneck')).toMatchObject({ step: 'slow' });
  expect(steps.filter(({ busy }) => busy >= 0.5).map(({ id }) => id)).toEqual(['slow']);
});

test('a slow sink has a full mailbox, and backpressures the source', async () => {
  const look = () => {
    const { steps } = apps.get('slow sink')!.status();
    const [source, sink] = ['visits', 'out'].map((id) => steps.find((each) => each.id === id)!);
    expect(source!.backpressured).toBeGreaterThan(0.5);
    expect(sink!.pending).toBeGreaterThan(0);
    expect(sink!.mailboxFill).toBeGreaterThan(0.5);
  };
  await vi.waitFor(look, { timeout: 60_000, interval: 200 });
});

// It was started first, so it has run for as long as any diagnosis takes.
test('a healthy job has never had a diagnosis', () => {
  const status = apps.get('none')!.status();
  expect(status).toMatchObject({ healthy: true, diagnoses: [], warnings: [] });
  expect(status.steps.flatMap(({ hotKeys }) => hotKeys)).toEqual([]);
  expect(status.recordsOut).toBeGreaterThan(0);
  expect(status.watermark).toBeGreaterThan(Date.now() - 60_000);
  expect(logs.get('none')).toEqual([]);
});
