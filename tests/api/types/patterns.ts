/** Compiled, never run. */
import { job, jsonl, type Match, type PatternStart, type Stream, type TimedOutMatch } from 'millrace';

type Same<A, B> = (<X>() => X extends A ? 1 : 2) extends <X>() => X extends B ? 1 : 2 ? true : false;
type Of<S> = S extends Stream<infer T> ? T : never;
type Login = { kind: 'login'; user: string; at: number; ok: boolean };
type Payment = { kind: 'payment'; user: string; at: number; cents: number };
type Action = Login | Payment;
type Key = { user: string };

const twoLogins = (pattern: PatternStart<Action>) => pattern.begin('logins', (a) => a.kind === 'login', { times: 2 });

export default job(import.meta.url, (flow) => {
  const users = flow.from('actions', jsonl<Action>('actions.jsonl'), { time: 'at' }).keyBy('user');

  const matches = users.match(
    'all',
    (pattern) =>
      pattern
        .begin('login', (action) => action.kind === 'login')
        .next('other', (action) => action.at > 0, { optional: true })
        .followedBy(
          'payments',
          (action, earlier): action is Payment => {
            true satisfies Same<typeof earlier.login, Login>;
            true satisfies Same<typeof earlier.other, Action | undefined>;
            true satisfies Same<typeof earlier.payments, readonly Action[]>;
            // @ts-expect-error A later stage has taken nothing yet.
            earlier.last;
            return action.kind === 'payment';
          },
          { times: { min: 2 }, until: (action, { login }) => action.at > login.at + 5 },
        )
        .notNext((action, { payments }) => action.at === payments[0]?.cents)
        .followedByAny('last', () => true, { optional: false }),
    { skip: { toFirst: 'payments' } },
  );
  type Records = { login: Login; other: Action | undefined; payments: Payment[]; last: Action };
  true satisfies Same<Of<typeof matches>, Match<Key, Records>>;

  const ends = users.match('ends', (p) => twoLogins(p).next('after', () => true), { within: '1m', timeouts: true });
  type Both = { logins: Login[]; after: Action };
  true satisfies Same<Of<typeof ends>, Match<Key, Both> | TimedOutMatch<Key, Both>>;
  ends.map((end) => {
    if (!end.timedOut) return true satisfies Same<typeof end.records.after, Action>;
    return true satisfies Same<typeof end.records, { logins: Login[]; after: Action | undefined }>;
  });

  // @ts-expect-error No stage has this name.
  users.match('skips', (p) => p.begin('first', () => true), { skip: { toLast: 'frist' } });
  // @ts-expect-error A pattern needs a stage.
  users.match('empty', (p) => p);
  // @ts-expect-error The option is `times`.
  users.match('misspelt', (p) => p.begin('first', () => true, { time: 2 }));
});
