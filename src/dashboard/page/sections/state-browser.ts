/** Looking up and paging through the state in the latest checkpoint. It asks the job only when the reader does. */

import { counted } from '../../../base/figures.js';
import type { StateOverview, StatePage, StateRow } from '../../../checkpoint/inspect/types.js';
import { get, Refusal } from '../api.js';
import { type Child, h, render, type View } from '../dom.js';
import { bytes, instant, watermark } from '../format.js';
import { code, empty, type TableColumn, table, textColumn, title } from '../parts.js';

const PAGE_ROWS = 25;
const TIMEOUT_MS = 60_000;
const TOO_MANY_QUERIES = 429;
const RETRY_MS = 500;
/** A page may be empty and yet not the last. After this many, the reader decides whether to go on. */
const MOST_EMPTY_PAGES = 20;
const MOST_PAGES_BACK = 1000;
const SHOWN_CHARACTERS = 2000;

type Step = StateOverview['steps'][number];
type Split = StateOverview['sources'][number]['splits'][number] & { source: string };

interface Search {
  readonly step: Step;
  readonly key: readonly string[];
  /** Where each page up to this one starts. */
  readonly starts: readonly (string | undefined)[];
}

const SPLITS: TableColumn<Split>[] = [
  textColumn('Source', ({ source }) => source),
  textColumn('Split', ({ name }) => name),
  textColumn('Position', ({ position, isDone }) => (isDone ? 'done' : code(position))),
  { title: 'Watermark', cell: (split) => watermark(split.watermark) },
];
const MOST_SPLITS = 200;

export class StateBrowser {
  private overview: StateOverview | undefined;
  private step: Step | undefined;
  private found: { search: Search; page: StatePage } | undefined;
  private message: string | undefined;
  /** Aborts the query that is running. */
  private query: AbortController | undefined;

  constructor(private readonly element: HTMLElement) {
    this.draw();
  }

  /** If the reader asked before there was a checkpoint, the first one is shown when it comes. */
  noteCheckpoint(number: number): void {
    const isAwaited = this.overview?.checkpoint === 0 && this.message === undefined;
    if (isAwaited && number > 0 && this.query === undefined) void this.open();
  }

  private async load(signal: AbortSignal): Promise<void> {
    this.overview = await ask<StateOverview>('state', signal);
    const { steps } = this.overview;
    this.step = steps.find(({ id }) => id === this.step?.id) ?? steps[0];
  }

  private async find(search: Search, signal: AbortSignal): Promise<void> {
    let after = search.starts.at(-1);
    for (let tries = 1; ; tries++) {
      const query = new URLSearchParams({ step: search.step.id, limit: String(PAGE_ROWS) });
      for (const field of search.key) query.append('key', field);
      if (after !== undefined) query.set('after', after);
      const page = await ask<StatePage>(`state/rows?${query}`, signal);
      if (page.rows.length > 0 || page.next === undefined || tries === MOST_EMPTY_PAGES) {
        this.found = { search, page };
        this.element.querySelector('.rows .scrolling')?.scrollTo(0, 0);
        return;
      }
      after = page.next;
    }
  }

  /** A task takes the place of the one before, whose results are dropped. */
  private async run(task: (signal: AbortSignal) => Promise<void>): Promise<void> {
    this.query?.abort();
    const query = new AbortController();
    this.query = query;
    this.message = undefined;
    this.draw();
    try {
      await task(query.signal);
    } catch (error) {
      if (query.signal.aborted) return;
      this.message =
        error instanceof Refusal ? error.message : 'The job did not answer. Check that it runs, and try again.';
    }
    this.query = undefined;
    this.draw();
  }

  private open(): Promise<void> {
    return this.run(async (signal) => {
      await this.load(signal);
      if (this.step !== undefined) await this.find({ step: this.step, key: [], starts: [undefined] }, signal);
    });
  }

  private submit(event: Event, step: Step): void {
    event.preventDefault();
    const key = [...this.element.querySelectorAll('input')].map(({ value }) => value);
    this.found = undefined;
    void this.run(async (signal) => {
      await this.find({ step, key, starts: [undefined] }, signal);
      await this.load(signal);
    });
  }

  private draw(): void {
    const { overview, step, found } = this;
    const checkpoint = found?.page.checkpoint ?? overview?.checkpoint;
    const note = checkpoint ? `as of checkpoint ${checkpoint}` : 'in the latest checkpoint';
    const isBusy = this.query !== undefined;
    const onclick = async (): Promise<void> => {
      await this.open();
      // The button that had the focus is gone.
      if (document.activeElement === document.body) this.element.querySelector('select')?.focus();
    };
    const nothing = checkpoint
      ? `No step has keyed state in checkpoint ${checkpoint}.`
      : 'The job has not completed a checkpoint yet. Its state will be shown here when it has.';
    this.element.ariaBusy = String(isBusy);
    render(this.element, [
      title('State', isBusy ? 'reading…' : note),
      step && this.form(overview!.steps, step),
      !step && h('button', { type: 'button', class: 'primary', onclick }, overview ? 'Look again' : 'Browse state'),
      overview && !step && empty(nothing),
      this.message !== undefined && h('p', { class: 'fault', role: 'alert' }, this.message),
      found && h('div', { class: 'rows' }, ...this.results(found.search, found.page)),
      Boolean(checkpoint) && positions(overview!),
    ]);
  }

  private form(steps: readonly Step[], step: Step): View {
    const onchange = (event: Event): void => {
      this.step = steps[(event.target as HTMLSelectElement).selectedIndex];
      this.found = undefined;
      this.query?.abort();
      this.query = undefined;
      this.draw();
    };
    const options = steps.map(({ id }) => h('option', { key: id }, id));
    return h(
      'form',
      { onsubmit: (event) => this.submit(event, step) },
      h('label', {}, 'Step', h('select', { onchange }, ...options)),
      ...step.key.map((field) =>
        h(
          'label',
          { key: JSON.stringify([step.id, field]) },
          field,
          h('input', { placeholder: 'any', autocomplete: 'off' }),
        ),
      ),
      h('button', { key: 'find', type: 'submit', class: 'primary' }, 'Find'),
      h(
        'p',
        { class: 'muted' },
        `${step.description}, ${bytes(step.sizeBytes)}. A field that is left empty matches any value.`,
      ),
    );
  }

  private results(search: Search, { rows, next }: StatePage): Child[] {
    const { starts } = search;
    // A button that is disabled outright would lose the focus.
    const turn = (label: string, to: Search['starts'] | false): View =>
      h(
        'button',
        {
          type: 'button',
          'aria-disabled': String(!to),
          onclick: () => to && this.run((signal) => this.find({ ...search, starts: to }, signal)),
        },
        label,
      );
    const nothing = next === undefined ? 'No rows were found.' : 'No rows so far. Press Next to search further.';
    return [
      rows.length === 0 ? empty(nothing) : table('Rows', columnsOf(search.step, rows), rows),
      h(
        'div',
        { class: 'pager' },
        turn('Previous', starts.length > 1 && starts.slice(0, -1)),
        turn('Next', next !== undefined && [...starts, next].slice(-MOST_PAGES_BACK)),
        h('span', { class: 'muted' }, `${counted(rows.length, 'row')} on this page`),
      ),
    ];
  }
}

/** The job goes on with a query that has been aborted, so a later one may have to wait for its turn. */
async function ask<T>(path: string, aborted: AbortSignal): Promise<T> {
  const signal = AbortSignal.any([aborted, AbortSignal.timeout(TIMEOUT_MS)]);
  for (;;) {
    try {
      const answer = await get<T>(path, signal);
      aborted.throwIfAborted();
      return answer;
    } catch (error) {
      if (!(error instanceof Refusal && error.code === TOO_MANY_QUERIES)) throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
}

function columnsOf(step: Step, rows: readonly StateRow[]): TableColumn<StateRow>[] {
  const hasAny = (field: keyof StateRow): boolean => rows.some((row) => row[field] !== undefined);
  return [
    ...step.key.map((field) => textColumn<StateRow>(field, ({ key }) => code(String(key[field] ?? '')))),
    textColumn('State', ({ state }) => state),
    ...(hasAny('part') ? [textColumn<StateRow>('Part', ({ part }) => part)] : []),
    textColumn('Value', ({ value }) => code(shortened(JSON.stringify(value) ?? ''))),
    ...(hasAny('expiresAt') ? [textColumn<StateRow>('Expires', (row) => instant(row.expiresAt))] : []),
  ];
}

function shortened(text: string): string {
  return text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
}

function positions({ sources }: StateOverview): View {
  const splits = sources.flatMap(({ id, splits }) => splits.map((split) => ({ ...split, source: id })));
  const cut = splits.length > MOST_SPLITS ? `, the first ${MOST_SPLITS} shown` : '';
  return h(
    'details',
    {},
    h('summary', {}, `Source positions: ${counted(splits.length, 'split')}${cut}`),
    table('Source positions', SPLITS, splits.slice(0, MOST_SPLITS)),
  );
}
