export { type DashboardOptions, dashboard } from './handler.js';
export { type ServeDashboardOptions, serveDashboard } from './serve.js';
