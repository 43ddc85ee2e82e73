/** Checks a whole script, and divides it into the stages that run one after another. */
import { logicalPlanOf } from '../../api/job.js';
import type { Flow } from '../../api/stream.js';
import { lower } from '../../plan/lower.js';
import { type Place, refuse, type SqlText } from '../errors.js';
import { parseScript } from '../syntax/parse.js';
import { type Reading, variableKey } from './catalog.js';
import { Facts } from './facts.js';
import { addPart, type JobPart, type ScriptParams } from './job.js';
import { about, placedAt } from './options.js';
import type { Selection } from './results.js';
import type { Settings } from './settings.js';
import { type Action, Session, type Task } from './statements.js';

export interface ScriptOptions {
  /** The values of `${NAME}`. */
  readonly variables: Readonly<Record<string, string>>;
  /** How the result of a query is shown. `'lines'` are the final rows of a finite input, and the changes of any other. */
  readonly view: 'table' | 'lines' | 'changes';
  /** Whether the job keeps its checkpoints, so that the script may run again to resume it. */
  readonly isResumable: boolean;
}

interface JobStage {
  readonly at: Place;
  readonly params: ScriptParams;
  readonly settings: Settings;
  readonly isEndless: boolean;
}

export interface InsertStage extends JobStage {
  readonly kind: 'insert';
  prepare(): Promise<void>;
}

export interface SelectStage extends JobStage {
  readonly kind: 'select';
  readonly selection: Selection;
  /** Whether any row is shown before the input ends. */
  readonly showsEarly: boolean;
}

export type Stage = Action | (Task & { kind: 'explain' }) | InsertStage | SelectStage;

type InsertTask = Task & { kind: 'insert' };

export async function stagesOf(source: SqlText, options: ScriptOptions): Promise<Stage[]> {
  const statements = parseScript(source);
  if (statements.length === 0) refuse({ source, offset: 0 }, 'There is no statement here.');
  const facts = new Facts(
    Object.fromEntries(Object.entries(options.variables).map(([name, value]) => [variableKey(name), value])),
  );
  const session = await facts.learn(() => new Session(statements, facts));
  const stages = new Staging(session, options, (part) => ({ source, facts: facts.known, part })).stages();
  const [endless] = stages.filter((stage) => 'isEndless' in stage && stage.isEndless);
  const next = endless && stages[stages.indexOf(endless) + 1];
  if (next)
    refuse(
      next.at,
      "This would never run, since a statement before it reads an input that has no end. Move it, or SET 'execution.runtime-mode' = 'batch'.",
    );
  if (options.isResumable) checkResumable(stages);
  return stages;
}

/** The one that is given the job's folder: the INSERT statements, or else the last query. */
export function mainStageOf(stages: readonly Stage[]): Stage | undefined {
  return stages.find(({ kind }) => kind === 'insert') ?? stages.findLast(({ kind }) => kind === 'select');
}

function checkResumable(stages: readonly Stage[]): void {
  const main = mainStageOf(stages);
  const second = stages.find((stage) => stage.kind === 'insert' && stage !== main);
  if (second)
    refuse(
      second.at,
      'This INSERT has to wait for the statements before it, so it is a second job, and checkpoints hold only one. Give it a script of its own.',
    );
  const deletion =
    main?.kind === 'insert' && stages.slice(0, stages.indexOf(main)).find(({ kind }) => kind === 'delete');
  if (deletion)
    refuse(
      deletion.at,
      'This DELETE would run again each time that the job resumes, and remove what the job has written. Give it a script of its own.',
    );
}

class Staging {
  constructor(
    private readonly session: Session,
    private readonly options: ScriptOptions,
    private readonly paramsOf: (part: JobPart) => ScriptParams,
  ) {}

  /** INSERT statements share a job, unless one has to see what an earlier one, or a statement between them, has done. */
  stages(): Stage[] {
    const stages: Stage[] = [];
    let group: InsertTask[] = [];
    const endGroup = (): void => {
      if (group.length > 0) stages.push(this.#insertStage(group));
      group = [];
    };
    for (const task of this.session.tasks) {
      if (task.kind === 'insert') {
        if (!task.isInSet && this.#waitsFor(task, group)) endGroup();
        group.push(task);
        continue;
      }
      if (task.kind !== 'create' && task.kind !== 'explain') endGroup();
      stages.push(task.kind === 'select' ? this.#selectStage(task) : task);
    }
    endGroup();
    return stages;
  }

  #waitsFor(task: InsertTask, earlier: readonly InsertTask[]): boolean {
    const written = earlier.flatMap(({ location }) => location ?? []);
    const reads = written.length === 0 ? [] : this.#readsOf(this.#partOf([task]), task.at);
    const finite = reads.filter(
      ({ location, isEndless }) => !isEndless && written.some((own) => `${location}/`.startsWith(`${own}/`)),
    );
    // A lookup sees the rows of a job that goes on as they are committed.
    return finite.some(({ isLookup }) => !isLookup || !this.#insertStage(earlier).isEndless);
  }

  #partOf(inserts: readonly InsertTask[]): JobPart {
    return { inserts: inserts.map((task) => this.session.tasks.indexOf(task)) };
  }

  /** Builds the job without running it, which also finds the faults of its sources and sinks. */
  #readsOf(part: JobPart, at: Place): Reading[] {
    const reads: Reading[] = [];
    this.session.catalog.onRead = (reading) => void reads.push(reading);
    about(at, () =>
      lower(logicalPlanOf({ url: '', build: (flow: Flow) => addPart(flow, this.session, part) }, undefined)),
    );
    return reads;
  }

  #insertStage(inserts: readonly InsertTask[]): InsertStage {
    const [{ at }, part] = [inserts[0]!, this.#partOf(inserts)];
    const isEndless = this.#readsOf(part, at).some((reading) => reading.isEndless);
    const stuck = inserts.find(({ query, writer }) => isEndless && !query.isAppendOnly && writer.takes === 'rows');
    if (stuck !== undefined) {
      refuse(
        stuck.at,
        `The rows of this query change, and ${stuck.table.name} can only be added to. Write to a table with a PRIMARY KEY in Paimon, PostgreSQL or 'upsert-kafka', or group by a window.`,
      );
    }
    const prepare = async (): Promise<void> => {
      for (const { writer, table } of inserts)
        await writer.prepare?.().catch((error) => Promise.reject(placedAt(table.at, error)));
    };
    return { kind: 'insert', at, params: this.paramsOf(part), settings: inserts.at(-1)!.settings, isEndless, prepare };
  }

  #selectStage(task: Task & { kind: 'select' }): SelectStage {
    const { at, settings, whole, forReader } = task;
    const { view, isResumable } = this.options;
    const select = this.session.tasks.indexOf(task);
    const isEndless = this.#readsOf({ select, form: 'forReader', delivery: 'rows' }, at).some(
      (reading) => reading.isEndless,
    );
    // The first rows of a query that only appends are known without the rest.
    const takesFirst =
      forReader.query.isAppendOnly && forReader.query.compare === undefined && forReader.limit < Infinity;
    const isStreamed = view === 'changes' || (view === 'lines' && isEndless);
    const form = (isStreamed && !takesFirst) || isResumable ? 'whole' : 'forReader';
    const selection = task[form];
    const { isAppendOnly, compare, unsortedAt } = selection.query;
    if (whole.query.unsortedAt !== undefined && (isStreamed || (isAppendOnly && (isEndless || isResumable)))) {
      refuse(
        unsortedAt ?? at,
        'This ORDER BY needs all the rows at once, and here they are given as they come. Add LIMIT, or leave it out.',
      );
    }
    const isChanges = view === 'changes' || (isStreamed && !isAppendOnly);
    if (isChanges && selection.columns.some(({ name }) => name === '_kind'))
      refuse(
        at,
        'This result is printed as changes, which have a _kind of their own. Give the column another name with AS.',
      );
    const delivery = isChanges
      ? 'changes'
      : view === 'table' || (compare !== undefined && !isStreamed)
        ? 'rows'
        : 'lines';
    const hasEnd = form === 'forReader' && !isEndless && !isChanges;
    const changes = !hasEnd ? undefined : view === 'table' ? 'merged' : 'last';
    return {
      kind: 'select',
      at,
      params: this.paramsOf({ select, form, delivery, ...(changes && { changes }) }),
      settings,
      isEndless: isEndless && !(takesFirst && form === 'forReader'),
      selection,
      showsEarly: changes !== 'last' || isAppendOnly,
    };
  }
}
