/** A job in which every key's state must go by itself. `model.ts` says what it must commit. */
import { join } from 'node:path';
import { count, type Emit, files, job, type Stream, session, sum, timer, tumbling, valueState } from 'millrace';
import { rowDigest } from '../../../bench/nexmark/digest.js';
import type { Event } from './input.js';
import { GAP_MS, JOIN_MS, type Output, REMINDER_MS, TTL_MS, WINDOW_MS } from './rules.js';
import { OUT_DIR, type Site } from './site.js';
import { paced } from './source.js';

export default job(import.meta.url, (flow, site: Site) => {
  const events = flow.from('events', paced(site), { time: 'at' });
  const only = (kind: Event['kind']) => events.filter((event) => event.kind === kind).keyBy('user');
  const write = <T>(output: Output, rows: Stream<T>, valuesOf: (row: T) => number[]): void => {
    rows.map((row) => ({ digest: rowDigest(valuesOf(row)) })).to(output, files(join(site.root, OUT_DIR, output)));
  };

  const windows = events
    .keyBy('user')
    .window(tumbling(`${WINDOW_MS}ms`))
    .aggregate('tumbling', { events: count(), amount: sum('amount') });
  write('windows', windows, (row) => [row.user, row.start, row.events, row.amount]);

  const sessions = only('view')
    .window(session(`${GAP_MS}ms`))
    .aggregate('session', { amount: sum('amount') });
  write('sessions', sessions, (row) => [row.user, row.start, row.end, row.amount]);

  const ledger = only('order').process('ledger', {
    state: { balance: valueState<number>({ ttl: `${TTL_MS}ms` }), reminder: timer<number>() },
    onRecord({ user, amount, at }, { state }, emit: Emit<{ user: number; at: number; balance?: number }>) {
      const balance = (state.balance.get() ?? 0) + amount;
      state.balance.set(balance);
      state.reminder.set(at + REMINDER_MS, at);
      emit({ user, at, balance });
    },
    onTimer({ at }, { key }, emit) {
      emit({ user: key.user, at });
    },
  });
  const balances = ledger.filter((row) => row.balance !== undefined);
  const reminders = ledger.filter((row) => row.balance === undefined);
  write('balances', balances, (row) => [row.user, row.at, row.balance!]);
  write('reminders', reminders, (row) => [row.user, row.at]);

  const pairs = only('order').intervalJoin(
    'join',
    only('payment'),
    { from: '0ms', to: `${JOIN_MS}ms` },
    (order, payment) => [order.user, order.amount, payment.amount],
  );
  write('pairs', pairs, (values) => values);
});
