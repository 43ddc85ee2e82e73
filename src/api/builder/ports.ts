import { MillraceError } from '../../base/errors.js';
import { isHostLogged, type LogicalPlan, type LogicalStep } from '../../plan/logical.js';
import { OutputHandle, StreamBuilder } from './stream.js';
import { TableBuilder } from './tables/table.js';

/** An id is limited because its hexadecimal form names the folder of a log. */
const MAX_ID_BYTES = 100;

export function withPorts(plan: LogicalPlan, returned: unknown): LogicalPlan {
  const ports = new Map(Object.entries(returned ?? {}).map(([name, port]) => [name, stepOf(port)]));
  for (const step of plan.steps.filter(isHostLogged)) {
    if (Buffer.byteLength(step.id) > MAX_ID_BYTES || !step.id.isWellFormed()) {
      throw new MillraceError(`Give an input or output an id of up to ${MAX_ID_BYTES} bytes of text.`, {
        step: step.id,
      });
    }
    if ([...ports.values()].includes(step)) continue;
    const problem = step.kind === 'source' ? 'push to this input' : 'read this output';
    throw new MillraceError(`Nothing could ${problem}. Return it from the job's function: return { name }.`, {
      step: step.id,
    });
  }
  return Object.freeze({ ...plan, ports });
}

function stepOf(port: unknown): LogicalStep | undefined {
  if (port instanceof TableBuilder) return TableBuilder.stepOf(port);
  if (port instanceof OutputHandle) return OutputHandle.stepOf(port);
  const source = port instanceof StreamBuilder ? StreamBuilder.sourceOf(port) : undefined;
  return source !== undefined && isHostLogged(source) ? source : undefined;
}
