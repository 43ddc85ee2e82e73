/** A broker that is frozen or cut off keeps its connections open, and answers nothing. This is how requests get past it. */
import { reportOutage } from '../../base/async/outages.js';
import { within } from '../../base/async/within.js';
import { Fault } from './fault.js';

/** A healthy broker answers far sooner. */
const PATIENCE_MS = 1000;
const OUTAGE_AFTER_MS = 5000;

/** Whether the cluster has given the broker's role, for which it was asked, to another. */
export type HasMoved = () => Promise<boolean>;

/**
 * Settles as `answer` does. While that is late, it reports `outage` and keeps asking `hasMoved`, and fails as soon as
 * that holds. A broker that is only slow keeps its role, and so its time to answer.
 */
export async function awaitAnswer<T>(answer: Promise<T>, outage: () => string, hasMoved?: HasMoved): Promise<T> {
  const [id, startedAt] = [Symbol(), performance.now()];
  let isAsking = false;
  let timer: NodeJS.Timeout | undefined;
  const moved = new Promise<never>((_, reject) => {
    timer = setInterval(async () => {
      if (performance.now() - startedAt >= OUTAGE_AFTER_MS) reportOutage(id, outage());
      if (hasMoved === undefined || isAsking) return;
      isAsking = true;
      if (await hasMoved().catch(() => false)) reject(new Fault('LEADER_CHANGED', 'the former one does not answer'));
      isAsking = false;
    }, PATIENCE_MS);
  });
  try {
    return await Promise.race([answer, moved]);
  } finally {
    clearInterval(timer);
    reportOutage(id, undefined);
  }
}

/** Tries each broker in turn, without waiting for a silent one to fail. If all fail, it throws the first fault. */
export async function firstAnswer<Broker, T>(
  brokers: readonly Broker[],
  ask: (broker: Broker) => Promise<T>,
): Promise<{ broker: Broker; answer: T }> {
  const asked: Promise<{ broker: Broker; answer: T }>[] = [];
  const errors: unknown[] = [];
  for (const broker of brokers) {
    const asking = ask(broker).then((answer) => ({ broker, answer }));
    asked.push(asking);
    const ended = asking.catch((error: unknown) => void errors.push(error));
    const found = await within(PATIENCE_MS, Promise.race([Promise.any(asked).catch(() => undefined), ended]));
    if (found !== undefined) return found;
    for (const error of errors) if (!(error instanceof Fault)) throw error;
  }
  return Promise.any(asked).catch(() => Promise.reject(errors[0]));
}
