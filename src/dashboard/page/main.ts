/** Asks the job how it stands while the page is in view, and hands the answer to each section. */
import type { HistoryPoint } from '../../monitor/types.js';
import { get, Refusal, type Snapshot } from './api.js';
import { byId, h, render } from './dom.js';
import { EndWatch } from './end-watch.js';
import { clock } from './format.js';
import { Charts } from './sections/charts.js';
import { checkpoints, failures, rejects, userMetrics } from './sections/events.js';
import { JobGraph } from './sections/graph.js';
import { StateBrowser } from './sections/state-browser.js';
import { diagnoses, endNotice, heading, headlines } from './sections/summary.js';
import { followTheme } from './theme.js';

/** The browser may share the job's cores. */
const POLL_MS = 2000;

let snapshot: Snapshot | undefined;
let trouble: string | undefined;
let isPolling = false;

const charts = new Charts();
const graph = new JobGraph(byId('graph'));
const stateBrowser = new StateBrowser(byId('state'));
const endWatch = new EndWatch(
  () => snapshot?.status.state === 'running',
  (last) => {
    take(last);
    draw();
  },
);

function take(latest: Snapshot): void {
  // Another run has taken the address.
  if (latest.startedAt !== snapshot?.startedAt) charts.clear();
  // A poll's answer can arrive after the news of the end.
  else if (snapshot.status.state !== 'running') return;
  snapshot = latest;
  trouble = undefined;
}

function draw(): void {
  const notice = trouble ?? (snapshot && endNotice(snapshot.status));
  const isBad = trouble !== undefined || snapshot?.status.state === 'failed';
  render(byId('notice'), [notice !== undefined && h('p', { class: isBad ? 'notice bad' : 'notice' }, notice)]);
  if (snapshot === undefined) return;
  const { name, status } = snapshot;
  if (document.title !== `${name} · Millrace`) document.title = `${name} · Millrace`;
  byId('job').toggleAttribute('hidden', false);
  byId('job').classList.toggle('stale', trouble !== undefined);
  render(byId('heading'), heading(snapshot, trouble === undefined));
  render(byId('diagnoses'), trouble === undefined ? diagnoses(status, (id) => graph.choose(id)) : []);
  render(byId('headlines'), headlines(snapshot));
  graph.show(status);
  stateBrowser.noteCheckpoint(status.lastCheckpoint?.number ?? 0);
  render(byId('checkpoints'), checkpoints(status));
  render(byId('rejects'), rejects(status));
  render(byId('failures'), failures(status, trouble === undefined ? undefined : snapshot.now));
  render(byId('user-metrics'), userMetrics(status));
}

async function poll(): Promise<void> {
  if (document.hidden || isPolling) return;
  isPolling = true;
  try {
    take(await get<Snapshot>('status'));
    void endWatch.watch();
    charts.add(await get<HistoryPoint[]>(`history?since=${charts.latestAt}`));
  } catch (error) {
    const cause =
      error instanceof Refusal ? error.message : 'Its process may have been killed, or the connection to it is down.';
    const age = snapshot ? ` These figures are from ${clock(snapshot.now)}.` : '';
    if (snapshot?.status.state === 'running' || snapshot === undefined) {
      trouble = `The job cannot be reached. ${cause}${age} This page keeps trying.`;
    }
  }
  isPolling = false;
  draw();
}

followTheme(byId('theme'), () => charts.draw());
document.addEventListener('visibilitychange', poll);
setInterval(poll, POLL_MS);
void poll();
