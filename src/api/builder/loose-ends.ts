/** Finds what a job computes and then drops, which is most often a forgotten `to`. */
import { MillraceError, show } from '../../base/errors.js';
import { inputsOf, isHostLogged, type Plan, type Route, type StatelessStep, type Step } from '../../plan/logical.js';
import { mayHideEmit } from '../function-text.js';
import { StreamBuilder } from './stream.js';

const ADVICE = "End each stream with a sink, such as .to('screen', stdout()).";

/** These can be of use with nothing after them: a table is there to be read, and the callbacks may call out. */
const SELF_SUFFICIENT: readonly Step['kind'][] = ['sink', 'table', 'process', 'async'];

/** Returns warnings, or throws if the whole job would be in vain. A simulation reads the streams that it returns. */
export function looseEndsOf({ steps, ports }: Plan, stateless: readonly StatelessStep[], returned: unknown): string[] {
  // A host may push to an input only to have its records logged.
  if (!steps.some((step) => SELF_SUFFICIENT.includes(step.kind) || isHostLogged(step))) {
    throw new MillraceError(`The job has no sink, so its results would go nowhere. ${ADVICE}`);
  }
  const routes = [...steps.flatMap(inputsOf), ...Object.values(returned ?? {}).flatMap(routesOf)];
  const taken = new Set([...routes.flatMap(({ from, through }) => [from, ...through]), ...(ports?.values() ?? [])]);
  const hasSink = steps.some(({ kind }) => kind === 'sink');
  const dropped = steps.filter((step) => !taken.has(step) && (step.kind === 'table' ? !hasSink : hasResults(step)));
  const mute = steps.filter((step) => taken.has(step) && step.kind === 'process' && cannotEmit(step));
  return [
    ...dropped.map(({ id, kind }) =>
      kind === 'table'
        ? `Nothing takes the rows of ${show(id)}. Send its changes() to a sink, or return it from the job's function.`
        : `Nothing takes the records of ${show(id)}. ${ADVICE}`,
    ),
    ...stateless
      .filter((step) => !taken.has(step))
      .map(({ kind, name }) => `${name}, never runs: ${kind} returns a new stream, and that leads to no sink.`),
    ...mute.map(
      ({ id }) =>
        `${show(id)} gives no records, whatever its onRecord returns. Pass them to the third argument: ` +
        'onRecord(record, context, emit) { emit(record); }.',
    ),
  ];
}

function routesOf(port: unknown): readonly Route[] {
  return port instanceof StreamBuilder ? StreamBuilder.routesOf(port) : [];
}

function hasResults(step: Step): boolean {
  return step.kind === 'process'
    ? callbacksOf(step).some(({ length }) => length > 2)
    : !SELF_SUFFICIENT.includes(step.kind);
}

/** One that names no parameter may take them all as a list. */
function cannotEmit(step: Step & { kind: 'process' }): boolean {
  return callbacksOf(step).every((callback) => [1, 2].includes(callback.length) && !mayHideEmit(callback));
}

function callbacksOf({ onRecord, onTimer }: Step & { kind: 'process' }): { readonly length: number }[] {
  return onTimer === undefined ? [onRecord] : [onRecord, onTimer];
}
