/** One worker's part in starting a job from its kept tables (`plan/kept.ts`), and in committing them. */

import { keptRestoreOf, positionsIn, withPositions } from '../checkpoint/stored/kept-positions.js';
import type { Manifest } from '../checkpoint/stored/manifest.js';
import type { StepSnapshot } from '../checkpoint/stored/snapshot.js';
import { isKept, keeperOf } from '../plan/kept.js';
import type { Step } from '../plan/physical.js';
import { type ActorContext, inStep } from './actor.js';
import type { KeyedActor } from './keyed-actor.js';
import type { WiringOptions } from './wiring.js';

export class KeptTables {
  private constructor(
    private readonly keeper: NonNullable<ReturnType<typeof keeperOf>>,
    private readonly options: WiringOptions,
  ) {}

  /** Undefined if the job has none. */
  static of(options: WiringOptions): KeptTables | undefined {
    const keeper = keeperOf(options.plan);
    return keeper && new KeptTables(keeper, options);
  }

  /** With no checkpoint, the tables may say where the job's sources stood. */
  async startingPoint(contextOf: (step: Step) => ActorContext): Promise<Manifest> {
    const { keeper } = this;
    const { plan, restored, discard, isTemporary } = this.options;
    if (restored.steps.length > 0) return restored;
    const { connector, notify } = contextOf(keeper);
    const found = await inStep(keeper, () => keeper.sink.findPositions(connector));
    const warn = (message: string): void => notify({ kind: 'warning', step: keeper.id, message });
    return found
      ? withPositions(restored, found, plan, { location: found.location, discard, isTemporary, warn })
      : restored;
  }

  /** Once the restored checkpoint has been committed: gives each kept partition its rows, or has it send them all. */
  async load(partitions: readonly KeyedActor[], restored: Manifest): Promise<void> {
    for (const { plan, operator, parts } of partitions.filter((actor) => isKept(actor.plan))) {
      await inStep(plan, async () => {
        await operator.startKept!(
          await this.keeper.sink.startOf(plan.id, keptRestoreOf(restored, plan), parts.context.connector),
        );
      });
    }
  }

  /** What that sink's `commitAll` is told beside its context: for the keeper, the positions that its rows stand for. */
  commitTermsOf(sink: Step): ((steps: readonly StepSnapshot[]) => object) | undefined {
    const { plan, discard } = this.options;
    return sink === this.keeper ? (steps) => ({ positions: positionsIn(steps, plan, discard) }) : undefined;
  }
}
