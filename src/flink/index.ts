export { type AttachOptions, attach, type ClusterJob } from './client/cluster-job.js';
export type { SubmitOptions } from './client/options.js';
export { submit } from './client/submit.js';
