/** What all sources of topics share, whatever they make of a message. */
import { setMaxListeners } from 'node:events';
import { checkChoice, checkCount } from '../../../base/check.js';
import { durationMs, MAX_TIMER_MS } from '../../../base/duration.js';
import { MillraceError, show } from '../../../base/errors.js';
import type { ConnectorContext, Source } from '../../../contracts/connector.js';
import { Cluster } from '../cluster.js';
import { CONNECTION_OPTIONS, checkName, checkTopic, settingsOf } from '../settings.js';
import { checkPosition, type Position } from '../stored/position.js';
import { checkSplit, listSplits, type Subscription, splitOf } from '../stored/splits.js';
import type { TopicOptions } from '../types.js';
import { Fetcher } from './fetcher.js';
import { GroupReport } from './group-report.js';
import type { AddRecords } from './messages.js';
import { readSplit } from './reader.js';
import { reconcileSplits } from './starts.js';

export const TOPIC_OPTIONS: readonly string[] = [
  ...CONNECTION_OPTIONS,
  'topic',
  'from',
  'follow',
  'group',
  'discoverEvery',
];

export function topicSource<T>(options: TopicOptions, add: AddRecords<T>): Source<T> {
  const settings = settingsOf(options);
  const subscription = subscriptionOf(options);
  const group = options.group === undefined ? undefined : checkName('`group`', options.group);

  /** A worker's splits share their connections, until the job ends. */
  const fetchers = new WeakMap<ConnectorContext, Fetcher>();
  let report: GroupReport | undefined;
  const fetcherOf = (context: ConnectorContext): Fetcher => {
    const { signal } = context;
    if (!fetchers.has(context)) {
      // In an outage every split waits on the signal.
      setMaxListeners(0, signal);
      fetchers.set(context, new Fetcher(new Cluster(settings, signal)));
      if (group !== undefined) report = new GroupReport(settings, group, signal);
    }
    return fetchers.get(context)!;
  };

  const source: Source<T, Position> = {
    reconcile(stored, context) {
      // A fetcher shares its bytes among all splits that it has seen, and most of these go to other workers.
      return reconcileSplits(new Fetcher(fetcherOf(context).cluster), subscription, stored, context.isFinished);
    },
    splits: (context, known = []) => listSplits(fetcherOf(context).cluster, subscription, known),
    async *read(name, from, context) {
      checkPosition(from);
      const split = checkSplit(splitOf(name), subscription);
      try {
        yield* readSplit(fetcherOf(context), split, from, add);
      } finally {
        await report?.sent();
      }
    },
    async committed(name, position) {
      const split = splitOf(name);
      report?.note(split, position);
      // A split that has ended has no reader left to wait for its report.
      if (position.offset >= (split.end ?? Infinity)) await report?.sent();
      report?.check();
    },
  };
  return source;
}

function subscriptionOf(options: TopicOptions): Subscription {
  const { topic, from = 'earliest', follow, discoverEvery = '30s' } = options;
  return {
    topics: [...new Set(Array.isArray(topic) && topic.length > 0 ? topic : [topic])].map(checkTopic),
    from: startOf(from),
    isBounded: !checkChoice('`follow`', follow, [true, false]),
    discoverEveryMs: Math.min(durationMs('`discoverEvery`', discoverEvery, 'positive'), MAX_TIMER_MS),
  };
}

function startOf(from: Subscription['from']): Subscription['from'] {
  if (from === 'earliest' || from === 'latest') return from;
  if (typeof from === 'object' && from !== null && Object.keys(from).length === 1) {
    if ('time' in from) return { time: checkCount('`from.time`', from.time, 0) };
    if ('group' in from) return { group: checkName('`from.group`', from.group) };
  }
  throw new MillraceError(`\`from\` is ${show(from)}. Give it 'earliest', 'latest', { time } or { group }.`);
}
