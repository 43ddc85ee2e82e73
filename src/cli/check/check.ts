/** `millrace check`. */

import { type JobDefinition, planOf } from '../../api/job.js';
import { MillraceError, show } from '../../base/errors.js';
import { unkeptWarningsOf } from '../../plan/kept.js';
import type { Pair } from '../arguments.js';
import { EXIT } from '../exit-codes.js';
import { findJob } from '../find-job.js';
import { parseParams } from '../params.js';
import { jsonLine, warn } from '../print.js';
import { type DeployFlags, deployReportOf } from './deploy-report.js';
import { planReportOf } from './plan-report.js';
import { reportText } from './report-text.js';

interface CheckFlags extends DeployFlags {
  readonly param?: Pair[];
  readonly json?: boolean;
}

export async function checkJob(file: string, flags: CheckFlags): Promise<void> {
  const { params, warnings } = parseParams(flags.param ?? []);
  const plan = planOf((await findJob(file)) as unknown as JobDefinition, params);
  warnings.push(...(plan.warnings ?? []), ...unkeptWarningsOf(plan));
  const report = planReportOf(plan);
  const hasStart = flags.dir !== undefined || flags.from !== undefined;
  const deploy = hasStart ? await deployReportOf(plan, flags, (message) => warnings.push(message)) : null;
  const refused = new Set(deploy?.changes.filter(({ outcome }) => outcome === 'refused').map(({ id }) => show(id)));
  const isRefused = refused.size > 0;
  if (flags.json) {
    process.stdout.write(jsonLine({ ...report, deploy, isRefused, warnings }));
    if (isRefused) process.exitCode = EXIT.failure;
    return;
  }
  process.stdout.write(reportText(report, deploy));
  for (const warning of warnings) warn(warning);
  if (isRefused) throw new MillraceError(`The start would be refused, because of ${[...refused].join(', ')}.`);
}
