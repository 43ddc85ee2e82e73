/** Each order adds that many entries to a site's map, and is answered with the sum of all its values. */
import { type Emit, job, mapState } from 'millrace';

export default job(import.meta.url, (flow, _: { root: string }) => {
  const orders = flow.input<{ site: number; adds: number }>('orders');
  const sums = orders.keyBy('site').process('sums', {
    state: { visits: mapState<number, number>() },
    onRecord({ adds }, { state }, emit: Emit<number>) {
      for (let n = 0; n < adds; n++) state.visits.set(n, n);
      if (adds > 0) return;
      let sum = 0;
      for (const [, n] of state.visits) sum += n;
      emit(sum);
    },
  });
  return { orders, sums: sums.output('results') };
});
