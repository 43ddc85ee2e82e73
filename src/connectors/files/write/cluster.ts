/** What `files` needs on a cluster, where a worker may outlive its attempt, and a path may differ between machines. */
import { getEnvironmentData } from 'node:worker_threads';
import type { ConnectorContext } from '../../../contracts/connector.js';

/** A slot's process sets this in its threads' environment data. Their `host` is then a `ClusterLink`. */
export const ON_CLUSTER = 'millrace.onCluster';

export interface ClusterLink {
  /** Never resolves if a later attempt has taken the job over. */
  checkClaim(): Promise<void>;
  /** It is the same on all workers, and new at each restart. */
  attemptName(): Promise<string>;
}

/** Undefined for an embedded job. */
export function clusterOf(context: ConnectorContext): ClusterLink | undefined {
  return getEnvironmentData(ON_CLUSTER) ? (context as { host?: ClusterLink }).host : undefined;
}
