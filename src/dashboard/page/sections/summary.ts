/** The top of the page: how the job stands, and what is wrong with it. */

import { counted } from '../../../base/figures.js';
import type { Diagnosis, Status } from '../../../monitor/types.js';
import { UNHEALTHY } from '../../../monitor/unhealthy.js';
import type { Snapshot } from '../api.js';
import { type Child, h } from '../dom.js';
import { bytes, duration, NONE, percent, rate, short, watermark, whole } from '../format.js';
import { fact, withCode } from '../parts.js';

const TITLES: Record<Diagnosis['kind'], string> = {
  restarting: 'Restarting',
  'failing-checkpoints': 'Failing checkpoints',
  rejecting: 'Rejects',
  stuck: 'Stuck',
  outage: 'Outage',
  'time-held': 'Time is held back',
  'quiet-source': 'Quiet source',
  'hot-key': 'Hot key',
  bottleneck: 'Bottleneck',
  'slow-checkpoints': 'Slow checkpoints',
  'growing-state': 'Growing state',
};

export function heading({ name, startedAt, now, status }: Snapshot, isReachable: boolean): Child[] {
  const pill = (tone: string, label: string): Child => h('span', { class: `pill ${tone}` }, label);
  const isRunning = isReachable && status.state === 'running';
  return [
    h('h1', {}, name),
    isReachable ? pill(status.state, status.state) : pill('failed', 'unreachable'),
    isRunning && (status.healthy ? pill('healthy', 'healthy') : pill('failed', 'unhealthy')),
    isRunning && h('span', { class: 'muted' }, `up ${duration(Math.floor((now - startedAt) / 1000) * 1000)}`),
    status.restarts > 0 && pill('warn', counted(status.restarts, 'restart')),
  ];
}

export function diagnoses(status: Status, showStep: (id: string) => void): Child[] {
  if (status.diagnoses.length > 0) {
    return status.diagnoses.map(({ kind, step, problem, remedy }) =>
      h(
        'article',
        { key: `${kind} ${step}`, class: `diagnosis ${UNHEALTHY.includes(kind) ? 'bad' : 'warn'}` },
        h('h2', {}, TITLES[kind]),
        h(
          'div',
          {},
          h('p', {}, problem),
          h('p', { class: 'remedy' }, h('strong', {}, 'What to do: '), ...withCode(remedy)),
        ),
        status.steps.some(({ id }) => id === step) &&
          h('button', { type: 'button', onclick: () => showStep(step!) }, 'Show step'),
      ),
    );
  }
  if (status.state !== 'running') return [];
  const [tone, headline, message] = status.healthy
    ? ['good', 'Nothing wrong', 'No step holds the job back, and no other problem was found.']
    : ['bad', 'Unhealthy', 'The job has not reported lately, as when its cluster is restarting it.'];
  return [h('article', { class: `diagnosis ${tone}` }, h('h2', {}, headline), h('p', {}, message))];
}

export function headlines({ now, status }: Snapshot): Child[] {
  const { steps, lastCheckpoint, progress } = status;
  const sum = (figures: number[]): number => figures.reduce((a, b) => a + b, 0);
  const reasons = [...new Set(status.rejects.map(({ reason }) => reason))];
  const share = Number.isFinite(progress) ? `, ${percent(progress)} of the input` : '';
  return [
    fact('Records in', rate(status.recordsInPerSecond), `${short(status.recordsIn)} read${share}`),
    fact('Records out', rate(status.recordsOutPerSecond), `${short(status.recordsOut)} written`),
    fact('Lag', duration(now - status.watermark), watermark(status.watermark)),
    fact('State', bytes(lastCheckpoint?.sizeBytes), `${short(sum(steps.map((step) => step.stateEntries)))} entries`),
    fact(
      'Last checkpoint',
      lastCheckpoint ? `${duration(status.checkpointAgeMs)} ago` : NONE,
      lastCheckpoint ? `took ${duration(lastCheckpoint.durationMs)}` : 'none in this run',
    ),
    fact('Rejects', whole(sum(status.rejects.map(({ count }) => count))), reasons.join(', ')),
  ];
}

export function endNotice({ state, recentFailures }: Status): string | undefined {
  if (state === 'running') return undefined;
  if (state === 'failed') return `The job has failed. ${recentFailures.at(-1)?.message ?? ''}`;
  return `The job has ${state}. These are its last figures.`;
}
