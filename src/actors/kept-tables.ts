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

  /** Returns undefined if the job has no kept tables. */
  static of(options: WiringOptions): KeptTables | undefined {
    const keeper = keeperOf(options.plan);
    return keeper && new KeptTables(keeper, options);
  }

  /** Returns the restored checkpoint or, if that is empty, the source positions that the tables hold. */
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

  /** Runs after the restored checkpoint's commit. Each kept partition loads its rows, or is told to resend them. */
  async load(partitions: readonly KeyedActor[], restored: Manifest): Promise<void> {
    for (const { plan, operator, parts } of partitions.filter((actor) => isKept(actor.plan))) {
      await inStep(plan, async () => {
        await operator.startKept!(
          await this.keeper.sink.startOf(plan.id, keptRestoreOf(restored, plan), parts.context.connector),
        );
      });
    }
  }

  /** Extra context for a sink's `commitAll`. Only the keeper has any: the source positions that its rows reflect. */
  commitTermsOf(sink: Step): ((steps: readonly StepSnapshot[]) => object) | undefined {
    const { plan, discard } = this.options;
    return sink === this.keeper ? (steps) => ({ positions: positionsIn(steps, plan, discard) }) : undefined;
  }
}
