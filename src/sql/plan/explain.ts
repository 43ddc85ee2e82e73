/** A plan as text, with the result at the top and each node's inputs indented under it. */
import { durationText } from '../../base/duration.js';
import { constant, type Expr } from '../expressions/expr.js';
import { hasColumn, textOf } from '../expressions/tools.js';
import { joinMethodOf } from './join-method.js';
import type { Needs } from './needs.js';
import { type Definition, inputsOf, type Join, type Rank, type Rel, type Scan, type WindowShape } from './relations.js';
import { mergedWindowOf, rankMethodOf, traitsOf } from './traits.js';

const list = (exprs: readonly Expr[], separator = ', '): string => exprs.map(textOf).join(separator);
const clause = (word: string, text: string): string => (text === '' ? '' : ` ${word} ${text}`);

export function explain(root: Rel, names: readonly string[], needs: Needs): string {
  const lines = [`Result ${names.join(', ')} (${traitsOf(root).isChanging ? 'rows change' : 'rows are only added'})`];
  const visit = (rel: Rel, depth: number): void => {
    const text = lineOf(rel, needs);
    if (text !== undefined) lines.push('  '.repeat(depth) + text);
    for (const input of inputsOf(rel)) visit(input, depth + Number(text !== undefined));
  };
  visit(root, 1);
  return lines.join('\n');
}

function lineOf(rel: Rel, needs: Needs): string | undefined {
  const used = (calls: readonly Definition[]): string =>
    list(calls.map(({ column }) => column).filter((column) => hasColumn(needs.of(rel), column)));
  switch (rel.kind) {
    case 'scan':
      return scanText(rel, needs);
    case 'upsert':
      return `Latest row by ${list(rel.key)}`;
    case 'filter':
      return `Filter ${list(rel.conditions, ' AND ')}`;
    case 'extend':
      return used([rel]) === '' ? undefined : `Compute ${rel.column.name} = ${textOf(rel.value)}`;
    case 'unnest':
      return `Unnest ${textOf(rel.value)}`;
    case 'window':
      return `Windows ${shapeText(rel.shape)} on ${rel.time.name}${clause('by', list(rel.partitionBy))}`;
    case 'aggregate': {
      const isWindowed = mergedWindowOf(rel) !== undefined || traitsOf(rel).windows.length > 0;
      return `${isWindowed ? 'Window aggregate' : 'Aggregate'} ${used(rel.calls) || 'distinct rows'}${clause('by', list(rel.keys.map(({ value }) => value)))}`;
    }
    case 'over': {
      const { unit, reach } = rel.frame;
      const frame =
        reach === Infinity ? 'all earlier rows' : unit === 'ROWS' ? `${reach} earlier rows` : durationText(reach);
      return `Over ${frame} on ${textOf(rel.time)}: ${used(rel.calls)}${clause('by', list(rel.partitionBy))}`;
    }
    case 'rank':
      return rankText(rel);
    case 'join':
      return joinText(rel);
    case 'union':
      return 'Union';
    case 'match':
      return `Match ${rel.pattern.map(({ variable }) => variable.name).join(' ')}${clause('by', list(rel.partitionBy))}`;
  }
}

function scanText(scan: Scan, needs: Needs): string {
  const use = needs.scans.find((own) => own.scan === scan);
  if (use === undefined) return `Ask ${scan.table.name} by key`;
  const typeOf = (name: string) => scan.columns.find((column) => column.name === name)!.type;
  const filters = use.filters.map(
    ({ column, operator, value }) => `${column} ${operator} ${textOf(constant(value, typeOf(column)))}`,
  );
  return `Read ${scan.table.name} (${list(use.columns)})${clause('where', filters.join(' AND '))}`;
}

function shapeText(shape: WindowShape): string {
  if (shape.kind === 'CALENDAR') return `of a ${shape.unit} in ${shape.zone}`;
  if (shape.kind === 'SESSION') return `SESSION ${durationText(shape.gapMs)}`;
  return `${shape.kind} ${durationText(shape.sizeMs)}${shape.kind === 'TUMBLE' ? '' : ` every ${durationText(shape.stepMs)}`}`;
}

function rankText(rel: Rank): string {
  const title = { window: 'Window top', count: 'First', latest: 'Latest', top: 'Top' }[rankMethodOf(rel)];
  const order = rel.orderBy.map(({ value, isDescending }) => textOf(value) + (isDescending ? ' DESC' : '')).join(', ');
  return `${title} rows ${rel.from + 1} ${rel.to === Infinity ? 'and on' : `to ${rel.to}`}${clause('in order of', order)}${clause('by', list(rel.partitionBy))}`;
}

function joinText(join: Join): string {
  const method = joinMethodOf(join);
  const keys = method.keys.map(({ left, right }) => `${textOf(left)} = ${textOf(right)}`).join(' AND ');
  const bounds =
    method.kind === 'interval' ? ` from ${durationText(method.fromMs)} to ${durationText(method.toMs)}` : '';
  return `Join (${method.kind}, ${join.type})${clause('on', keys)}${bounds}${clause('if', list(method.rest, ' AND '))}`;
}
