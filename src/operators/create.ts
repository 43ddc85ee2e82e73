import { firesOnce, hasOnlyBuiltIns, isPlainWindow, type KeyedStep, type WindowStep } from '../plan/logical.js';
import { ExternalLookupOperator } from './external-lookup/external-lookup.js';
import { JoinOperator } from './join/join.js';
import { LookupOperator } from './lookup/lookup.js';
import type { Operator, OperatorContext } from '../plan/operator.js';
import { ProcessOperator } from './process/process.js';
import { OnWallClock } from './shared/wall-clock.js';
import { TableOperator } from './table/table.js';
import { CountWindowOperator } from './window/count-window.js';
import { FirstOperator } from './window/first.js';
import { PlainSessionOperator } from './window/plain/plain-session.js';
import { PlainWindowOperator } from './window/plain/plain-window.js';
import { TriggeredWindowOperator } from './window/triggered-window.js';

export function createOperator(step: KeyedStep, context: OperatorContext): Operator {
  if (step.kind === 'process') return new ProcessOperator(step, context);
  if (step.kind === 'table') return new TableOperator(step, context);
  if (step.kind === 'lookup') return new LookupOperator(step, context);
  if (step.kind === 'external lookup') return new ExternalLookupOperator(step, context);
  const create = (own: OperatorContext): Operator =>
    step.kind === 'join' ? new JoinOperator(step, own) : windowOperator(step, own);
  return step.clock === 'wall' ? new OnWallClock(context, create) : create(context);
}

function windowOperator(step: WindowStep, context: OperatorContext): Operator {
  if (step.fn.kind === 'first') return new FirstOperator(step, step.fn, context);
  if (step.window.kind === 'count') return new CountWindowOperator(step, step.window, context);
  if (step.window.kind === 'session' && firesOnce(step) && hasOnlyBuiltIns(step)) {
    return new PlainSessionOperator(step, step.window, context);
  }
  return isPlainWindow(step) ? new PlainWindowOperator(step, context) : new TriggeredWindowOperator(step, context);
}
