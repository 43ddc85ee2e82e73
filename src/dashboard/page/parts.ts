/** What several sections are made of. */
import { type Child, h, type View } from './dom.js';

export interface TableColumn<Row> {
  readonly title: string;
  readonly cell: (row: Row, place: number) => Child;
  /** Columns hold figures unless they say otherwise. */
  readonly isText?: boolean;
}

export function textColumn<Row>(title: string, cell: TableColumn<Row>['cell']): TableColumn<Row> {
  return { title, cell, isText: true };
}

export function table<Row>(
  label: string,
  columns: readonly TableColumn<Row>[],
  rows: readonly Row[],
  keyOf?: (row: Row) => string | number,
): View {
  const kind = ({ isText }: TableColumn<Row>): string => (isText ? 'text' : 'figure');
  const head = h('tr', {}, ...columns.map((column) => h('th', { class: kind(column), scope: 'col' }, column.title)));
  const body = rows.map((row, place) =>
    h(
      'tr',
      { key: keyOf?.(row) },
      ...columns.map((column) => h('td', { class: kind(column) }, column.cell(row, place))),
    ),
  );
  return scrolling(label, h('table', {}, h('thead', {}, head), h('tbody', {}, ...body)));
}

/** It takes the focus, so that the keyboard can scroll it. */
export function scrolling(label: string, content: View): View {
  return h('div', { class: 'scrolling', tabindex: 0, role: 'group', 'aria-label': label }, content);
}

export function title(heading: string, note?: string, tag: string = 'h2'): View {
  return h('div', { class: 'title' }, h(tag, {}, heading), h('span', { class: 'muted' }, note));
}

export function fact(name: string, value: string, note?: string): View {
  return h('div', {}, h('dt', {}, name), h('dd', {}, value), h('dd', { class: 'note', title: note }, note));
}

export function empty(message: string): View {
  return h('p', { class: 'empty' }, message);
}

export function code(text: string): View {
  return h('code', {}, text);
}

/** Remedies name options in backticks. */
export function withCode(sentence: string): Child[] {
  return sentence.split(/`([^`]+)`/).map((piece, i) => (i % 2 === 0 ? piece : code(piece)));
}
