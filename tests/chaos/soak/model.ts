/** What the job must commit, by a plain loop that holds one user's events at a time. */
import { rowDigest } from '../../../bench/nexmark/digest.js';
import { type Event, eventsByUser, type Input } from './input.js';
import { emptyTotals, GAP_MS, JOIN_MS, REMINDER_MS, type Totals, TTL_MS, WINDOW_MS } from './rules.js';

const windowOf = ({ at }: Event): number => Math.floor(at / WINDOW_MS) * WINDOW_MS;
const amountOf = (events: readonly Event[]): number => events.reduce((sum, { amount }) => sum + amount, 0);

/** Cuts the events into stretches in which each belongs with the one before. */
function stretchesOf(events: readonly Event[], belongs: (before: Event, event: Event) => boolean): Event[][] {
  const stretches: Event[][] = [];
  events.forEach((event, index) => {
    if (index > 0 && belongs(events[index - 1]!, event)) stretches.at(-1)!.push(event);
    else stretches.push([event]);
  });
  return stretches;
}

function addUser(events: readonly Event[], totals: Totals): void {
  const only = (kind: Event['kind']): Event[] => events.filter((event) => event.kind === kind);
  const [orders, payments] = [only('order'), only('payment')];
  for (const window of stretchesOf(events, (before, event) => windowOf(before) === windowOf(event))) {
    totals.windows.add(rowDigest([window[0]!.user, windowOf(window[0]!), window.length, amountOf(window)]));
  }
  for (const views of stretchesOf(only('view'), (before, view) => view.at - before.at <= GAP_MS)) {
    totals.sessions.add(rowDigest([views[0]!.user, views[0]!.at, views.at(-1)!.at + GAP_MS, amountOf(views)]));
  }
  for (const remembered of stretchesOf(orders, (before, order) => order.at - before.at < TTL_MS)) {
    let balance = 0;
    for (const { user, at, amount } of remembered) {
      balance += amount;
      totals.balances.add(rowDigest([user, at, balance]));
    }
  }
  for (const { user, at, amount } of orders) {
    totals.reminders.add(rowDigest([user, at + REMINDER_MS]));
    for (const payment of payments) {
      if (payment.at >= at && payment.at <= at + JOIN_MS) totals.pairs.add(rowDigest([user, amount, payment.amount]));
    }
  }
}

export function modelOf(input: Input): Totals {
  const totals = emptyTotals();
  for (const events of eventsByUser(input)) addUser(events, totals);
  return totals;
}
