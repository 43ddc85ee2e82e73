/** Sends 500 records of 1 MB to a slow service. Each result says how many calls were under way when its own began. */
import { setTimeout } from 'node:timers/promises';
import { job, type Source } from 'millrace';

const NUMBERS: Source<number, null> = {
  splits: () => ['all'],
  read: () => [{ records: [...Array(500).keys()], position: null }],
};

export default job(import.meta.url, (flow, { ordered }: { ordered: boolean }) => {
  let running = 0;
  const call = async (): Promise<number> => {
    const atOnce = ++running;
    await setTimeout(20);
    running--;
    return atOnce;
  };
  const counts = flow
    .from('numbers', NUMBERS)
    .map(() => new Uint8Array(2 ** 20))
    .mapAsync('call', call, { concurrency: 500, timeout: '1m', ordered })
    .output('counts');
  return { counts };
});
