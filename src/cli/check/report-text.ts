/** The report of `millrace check`, for people. */

import { inColumns } from '../columns.js';
import { printable } from '../print.js';
import type { DeployReport } from './deploy-report.js';
import type { PlanReport } from './plan-report.js';

const AFTER_A_CRASH = {
  'exactly-once': 'each record appears once, also after a crash',
  idempotent: 'a crash may repeat writes, which changes nothing',
  'at-least-once': 'a crash may repeat records',
};

export function reportText({ steps, sinks, unbounded }: PlanReport, deploy: DeployReport | null): string {
  const stepLines = steps.flatMap(({ id, description, key, inputs }) => {
    const routes = inputs.map(
      ({ from, through, isBroadcast }) => [from, ...through].join(' > ') + (isBroadcast ? ' (broadcast)' : ''),
    );
    const keyed = key.length > 0 ? `, keyed by ${key.join(', ')}` : '';
    return [[id, description], ...(routes.length > 0 ? [['', `  from ${routes.join(' and ')}${keyed}`]] : [])];
  });
  const sinkLines = sinks.map(({ id, guarantee }) => [id, `${guarantee}: ${AFTER_A_CRASH[guarantee]}`]);
  const boundLines = unbounded.flatMap(({ id, states, remedy }) => [
    [id, states.join(', ')],
    ['', `  ${remedy}`],
  ]);
  const sections = [
    section('Steps', stepLines),
    section('Sinks', sinkLines),
    section('State without a bound', boundLines),
  ];
  return [...sections, ...(deploy ? [deployText(deploy)] : [])].join('\n');
}

function section(title: string, lines: readonly string[][]): string {
  return `${printable(title)}\n${inColumns(lines.length > 0 ? lines : [['none']])}`;
}

function deployText({ location, checkpoint, isSavepoint, changes }: DeployReport): string {
  if (checkpoint === null && !isSavepoint)
    return printable(`${location} has no checkpoint, so the job would start afresh.\n`);
  const lines = changes.flatMap(({ id, outcome, what, remedy }) => [
    [id, outcome === 'refused' ? 'REFUSED' : outcome, what],
    ...(remedy === undefined ? [] : [['', '', `  ${remedy}`]]),
  ]);
  return section(`A start from ${isSavepoint ? 'the savepoint' : `checkpoint ${checkpoint} in`} ${location}`, lines);
}
