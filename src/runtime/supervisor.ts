import { needsBootstrap } from '../actors/topology.js';
import { Coordinator } from '../checkpoint/coordinator.js';
import { checkRestorable } from '../checkpoint/snapshot.js';
import { Deployment, type Launch } from './deployment.js';

/** The longest delay that a timer takes. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Takes one run from its recovery, through its checkpoints, to its end. */
export class Supervisor {
  private ending: 'stop' | 'finish' | undefined;
  /** The next checkpoint ends the bootstrap, and is due at once. */
  private isCaughtUp = false;
  private interrupt: (() => void) | undefined;

  private constructor(
    private readonly launch: Launch,
    private readonly deployment: Deployment,
    private readonly coordinator: Coordinator,
  ) {}

  /** Resolves once the job runs. The supervisor owns the folder from this call on, whether it succeeds or not. */
  static async start(launch: Launch): Promise<Supervisor> {
    let deployment: Deployment | undefined;
    try {
      deployment = new Deployment(launch);
      return new Supervisor(launch, deployment, await recover(launch, deployment));
    } catch (error) {
      await deployment?.close().catch(() => {}); // the first failure is the one to report
      await launch.folder.release();
      throw error;
    }
  }

  /** Resolves once the last checkpoint is committed and every thread has ended. */
  async run(): Promise<void> {
    const { plan, board, folder } = this.launch;
    void this.deployment.sourcesEnded.then(() => this.end('finish'));
    if (needsBootstrap(plan, board.resumedFrom !== undefined)) {
      void this.deployment.sourcesCaughtUp.then(() => {
        this.isCaughtUp = true;
        this.interrupt?.();
      });
    }
    try {
      const ending = await this.takeCheckpoints().catch(async (error: unknown) => {
        await this.deployment.close().catch(() => {}); // the first failure is the one to report
        throw error;
      });
      await this.deployment.close();
      board.state = ending === 'stop' ? 'stopped' : 'finished';
    } catch (error) {
      board.state = 'failed';
      throw error;
    } finally {
      this.interrupt?.();
      await folder.release();
    }
  }

  end(ending: 'stop' | 'finish'): void {
    this.ending ??= ending;
    this.interrupt?.();
  }

  private async takeCheckpoints(): Promise<'stop' | 'finish'> {
    const { deployment, coordinator } = this;
    const { settings, board } = this.launch;
    for (let dueAt = performance.now() + settings.checkpointMs; ; ) {
      await deployment.unlessFailed(this.waitUntil(dueAt));
      const { ending, isCaughtUp } = this;
      if (ending === undefined && !isCaughtUp && performance.now() < dueAt) continue;
      dueAt = performance.now() + settings.checkpointMs;
      await deployment.unlessFailed(coordinator.checkpoint(ending ?? 'interval'));
      board.checkpoints++;
      if (ending !== undefined) return ending;
      if (!isCaughtUp) continue;
      this.isCaughtUp = false;
      await deployment.onEveryWorker((worker) => worker.endBootstrap());
    }
  }

  /** Resolves early if a checkpoint is needed now. */
  private waitUntil(dueAt: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, Math.min(Math.max(Math.ceil(dueAt - performance.now()), 0), MAX_TIMER_MS));
      this.interrupt = () => {
        clearTimeout(timer);
        resolve();
      };
      if (this.ending !== undefined || this.isCaughtUp) this.interrupt();
    });
  }
}

async function recover({ plan, settings, folder, board }: Launch, deployment: Deployment): Promise<Coordinator> {
  const { storage, workers } = deployment;
  const [restored] = await Promise.all([
    deployment.unlessFailed(storage.open()),
    deployment.onEveryWorker((worker) => worker.load()),
  ]);
  checkRestorable(restored.steps, plan, settings.dir ?? folder.checkpoints);
  if (restored.checkpoint > 0) board.resumedFrom = restored.checkpoint;
  if (restored.isFinished) {
    board.warn(
      `The job had already finished in ${settings.dir}. Input that it read to the end is not read again, and its ` +
        'windows stay closed. To run it afresh, use another folder.',
    );
  }
  await deployment.onEveryWorker((worker) => worker.recover(restored));
  await deployment.onEveryWorker((worker) => worker.run());
  return new Coordinator(workers, (manifest) => storage.publish(manifest), restored);
}
