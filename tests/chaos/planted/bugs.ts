/** A mistake in the built engine, and the campaign that must notice it. */
export interface Bug {
  readonly name: string;
  /** In `build/`. It has `right` exactly once. */
  readonly file: string;
  readonly right: string;
  readonly wrong: string;
  /** A kind of real fault. Without one, the simulated campaign runs. */
  readonly kind?: string;
  /** For a bug that few random jobs can show: a pattern for the description of those. */
  readonly matching?: string;
}

export const BUGS: readonly Bug[] = [
  {
    name: 'alignment holds no channel',
    file: 'checkpoint/protocol/barrier.js',
    right: "this.mode === 'exactly-once'",
    wrong: 'false',
  },
  {
    name: 'records in flight are dropped',
    file: 'actors/input/inbox.js',
    right: 'batches.length === 0',
    wrong: 'true',
  },
  {
    name: 'handled records count as in flight',
    file: 'checkpoint/stored/in-flight.js',
    right: 'i === 0 ? handled : 0',
    wrong: '0',
  },
  {
    name: 'records in flight are not merged by watermark on a rescale',
    file: 'checkpoint/stored/in-flight.js',
    right: 'items.sort(',
    wrong: '[].sort(',
  },
  {
    name: 'partial aggregates in flight are not split on a rescale',
    file: 'checkpoint/stored/in-flight.js',
    right: 'runsWithin(record, groups)',
    wrong: 'record',
    matching: String.raw`(tumbling|sliding) window [^\n]*"latenessMs":0,"firing":"default","name":"built-in.*"unaligned"`,
  },
  {
    name: 'records do not wait for broadcast tables',
    file: 'actors/input/merged-channels.js',
    right: 'this.rebuilding.size > 0',
    wrong: 'false',
  },
  {
    name: "a failed checkpoint's output is forgotten",
    file: 'actors/sink-actor.js',
    right: '[...this.prepared, commit]',
    wrong: '[commit]',
  },
  {
    name: 'a restart does not commit again',
    file: 'actors/sink-actor.js',
    right: "this.prepared = snapshotOf(steps, 'sink', this.plan.id)?.prepared ?? [];",
    wrong: '',
  },
  {
    name: 'a write-back writes nothing',
    file: 'state/cache/write-back.js',
    right: 'table.hand.beginWriteBack();',
    wrong: ';',
    matching: 'hoard = .*"0.05MB"',
  },
  {
    name: 'a table keeps no history for lookups',
    file: 'operators/table/history.js',
    right: 'time > this.passed',
    wrong: 'false',
  },
  {
    name: "a group's heap is not saved",
    file: 'state/collections/keyed-heap.js',
    right: 'this.places.changed(row);',
    wrong: '',
  },
  {
    name: 'the keys that a window has seen are not saved',
    file: 'operators/window/first.js',
    right: 'table.changed(table.create(key));',
    wrong: 'table.create(key);',
  },
  {
    name: 'the pending calls of mapAsync are not saved',
    file: 'actors/async-actor.js',
    right: 'inbox.report(output.cursor.watermark, unfinished);',
    wrong: 'inbox.report(output.cursor.watermark);',
  },
  {
    name: 'the watermark overtakes the calls of mapAsync',
    file: 'actors/async-actor.js',
    right: '(oldest?.items[0] ?? input).watermark',
    wrong: 'input.watermark',
  },
  {
    name: 'the policy ends a job with a checkpoint that has overtaken records',
    file: 'checkpoint/protocol/policy.js',
    right: 'if (!event.outcome.hasOvertaken)',
    wrong: 'if (true)',
  },
  {
    name: 'a start from the kept tables does not load their rows',
    file: 'checkpoint/protocol/start-up.js',
    right: 'worker.loadKept()',
    wrong: 'Promise.resolve()',
  },
  {
    name: 'blocks that a root lists are removed',
    file: 'state/spill/blocks.js',
    right: 'first < this.rootEnd',
    wrong: 'false',
  },
  {
    name: 'a deletion is not stored',
    file: 'state/spill/stored-table.js',
    right: 'overlaps || !isDeleted(',
    wrong: '!isDeleted(',
  },
  {
    name: 'cleaning keeps what has been replaced',
    file: 'state/spill/extent-merger.js',
    right: 'i === newest || ',
    wrong: 'true || ',
  },
  {
    name: 'a restart reads the root of another checkpoint',
    file: 'state/stores/lmdb/root-files.js',
    right: 'export function saveRoot(folder, checkpoint, root) {',
    wrong:
      'export function saveRoot(folder, checkpoint, root) { for (const name of readdirSync(folder)) if (name.endsWith(SUFFIX)) save(folder, name.slice(0, -SUFFIX.length), root); save(folder, checkpoint, root); } function save(folder, checkpoint, root) {',
    kind: 'kill',
  },
  {
    name: 'LMDB is trusted after a power cut',
    file: 'state/stores/lmdb/origin.js',
    right: 'export function isTrusted(folder) {',
    wrong: "export function isTrusted(folder) { return existsSync(join(folder, 'data.mdb'));",
    kind: 'power-cut',
  },
  {
    name: 'checkpoint files are not synced',
    file: 'objects/folder.js',
    right: 'const finish = async () => {',
    wrong: 'const finish = async () => { handle.sync = () => {};',
    kind: 'power-cut',
  },
];
