/** A table with a TTL on the clock, whose changes go to a sink that takes nothing. */
import { job } from 'millrace';

export default job(import.meta.url, (flow, _: { root: string }) => {
  const input = flow.input<{ id: number }>('in');
  const table = input.keyBy('id').latest('table', { ttl: '2s', clock: 'wall' });
  table.changes().to('stuck', {
    guarantee: 'at-least-once',
    open: ({ signal }) => ({
      write: () => new Promise((resolve) => signal.addEventListener('abort', () => resolve())),
    }),
  });
  return { input, table };
});
