/** A process that runs a connector in worker threads, as the engine does. Its one argument is a `Task` as JSON. */
import { isMainThread, Worker, workerData } from 'node:worker_threads';
import { csv } from '../../src/connectors/files/index.js';
import { stdout } from '../../src/connectors/stdout/index.js';

export type Task =
  | { kind: 'read'; path: string; from?: unknown; abortAfterRows?: number }
  | { kind: 'print'; workers: number; batches: number };

const task: Task = isMainThread ? JSON.parse(process.argv[2]!) : workerData.task;
const controller = new AbortController();
const context = { step: 'step', run: 'run1', worker: workerData?.worker, workers: 1, signal: controller.signal };

if (isMainThread) {
  for (let worker = 0; worker < (task.kind === 'print' ? task.workers : 1); worker++) {
    new Worker(new URL(import.meta.url), { workerData: { task, worker } });
  }
} else if (task.kind === 'print') {
  const writer = await stdout().open(context);
  for (let batch = 0; batch < task.batches; batch++) {
    await writer.write(Array.from({ length: 100 }, (_, n) => [context.worker, batch * 100 + n, 'x'.repeat(1000)]));
  }
} else {
  const source = csv(task.path, { n: 'int' });
  let rowCount = 0;
  try {
    const [split] = source.splits(context) as string[];
    for await (const { block, position } of source.read(split!, task.from, context)) {
      const { records, locate } = source.parse(block);
      console.log(JSON.stringify({ rows: records.map(({ n }, index) => `${n}@${locate?.(index)}`), position }));
      rowCount += records.length;
      // Later, so that the next read is already waiting.
      if (rowCount === task.abortAfterRows) setImmediate(() => controller.abort(new Error('stopped')));
    }
  } catch (error) {
    console.log(JSON.stringify({ error: (error as Error).message }));
  }
}
