/** What a connector needs on a cluster, where a worker may outlive its attempt, and a path may differ between machines. */
export interface ClusterLink {
  /** Never resolves if a later attempt has taken the job over. */
  checkClaim(): Promise<void>;
  /** It is the same on all workers, and new at each restart. */
  attemptName(): Promise<string>;
}
