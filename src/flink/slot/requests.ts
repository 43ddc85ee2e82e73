/** Carries out what clients ask of the job through its storage. */
import { setTimeout as sleep } from 'node:timers/promises';
import { isS3 } from '../../objects/s3/settings.js';
import type { Supervisor } from '../../runtime/supervisor/supervisor.js';
import { outcomeOf } from '../../runtime/threading/control.js';
import type { ClusterNotes, Question } from '../stored/notes.js';

const FOLDER_POLL_MS = 200;
/** Each listing is paid for. */
const S3_POLL_MS = 1000;

/** A request stays until its client removes it, so one that is open when Flink restarts the job is carried out again. */
export async function serveRequests(
  { notes, job, supervisor }: { notes: ClusterNotes; job: string; supervisor: Supervisor },
  signal: AbortSignal,
): Promise<void> {
  const pollMs = isS3(notes.store.location) ? S3_POLL_MS : FOLDER_POLL_MS;
  const answering = new Set<Promise<unknown>>();
  const taken = new Set<string>();
  const service = { answer: (question: Question) => answer(supervisor, question) };

  const look = async (): Promise<void> => {
    const ids = await notes.list('requests');
    for (const id of taken) if (!ids.includes(id)) taken.delete(id);
    for (const id of ids.filter((each) => !taken.has(each))) {
      const [request, reply] = await Promise.all([notes.read('requests', id), notes.read('replies', id)]);
      taken.add(id);
      if (request?.job !== job || reply !== undefined) continue;
      const work: Promise<unknown> = outcomeOf(service, 'answer', [request])
        .then((outcome) => (request.kind === 'stop' ? undefined : notes.write('replies', id, outcome)))
        .catch(() => taken.delete(id))
        .finally(() => answering.delete(work));
      answering.add(work);
    }
  };
  while (!signal.aborted) {
    // An outage of the storage shows in the checkpoints.
    await look().catch(() => {});
    await sleep(pollMs, undefined, { signal }).catch(() => {});
  }
  await Promise.all(answering);
}

function answer(supervisor: Supervisor, question: Question): unknown {
  switch (question.kind) {
    case 'stop':
      return supervisor.stop(question.ending, question.deadlineMs);
    case 'savepoint':
      return supervisor.savepoint(question.path);
    case 'state overview':
      return supervisor.inspect((storage) => storage.stateOverview());
    case 'state page':
      return supervisor.inspect((storage) => storage.statePage(question.query));
  }
}
