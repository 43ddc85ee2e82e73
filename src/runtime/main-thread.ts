/** What only the thread that starts a job has to load. */
export { StatusBoard } from '../monitor/board.js';
export { prometheusText } from '../monitor/prometheus.js';
export { HostPorts } from '../ports/host-ports.js';
export { serveRemote } from './remote.js';
export { checkTakeover } from './standby/takeover-check.js';
export { Supervisor } from './supervisor/supervisor.js';
