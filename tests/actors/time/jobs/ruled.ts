/** Says for each event which rules its worker knew. */
import { join } from 'node:path';
import { type Emit, job, jsonl } from 'millrace';
import { capture, feed } from '../../../harness/feed.js';

export type Rule = { id: number; limit: number; retired?: boolean };
export type Seen = { key: string; rules: number; limit: number | undefined };

export default job(import.meta.url, (flow, { root }: { root: string }) => {
  const rules = flow
    .from('rule-edits', jsonl<Rule>(join(root, 'rules.jsonl'), { follow: true }), { bootstrap: true })
    .keyBy('id')
    .latest('rules', { deleteIf: (rule) => rule.retired === true });
  const seen = flow
    .from('events', feed<{ key: string; rule: number }>(root))
    .keyBy('key')
    .process('check', {
      broadcast: { rules },
      onRecord({ key, rule }, { broadcast }, emit: Emit<Seen>) {
        emit({ key, rules: broadcast.rules.rows.length, limit: broadcast.rules.get(rule)?.limit });
      },
    });
  capture(seen, root, 'out');
});
