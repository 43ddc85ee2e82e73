/**
 * Turns the stateless steps after an actor into one generated function, so that a record goes through them without a
 * queue, and V8 can inline each callback.
 */

import { resultsOf, synchronous } from '../../base/callback.js';
import { placed, show } from '../../base/errors.js';
import { generate } from '../../base/generate.js';
import { Copier } from '../../data/rows/copy.js';
import type { StatelessStep } from '../../plan/logical.js';
import type { Throws } from '../throws.js';

type Push = (record: unknown) => void;

export interface Branch {
  readonly through: readonly StatelessStep[];
  readonly end: Push;
}

/**
 * A step that several branches share runs once for each record. A callback may change its record, so it gets a copy
 * if another branch is still to read it. `isKept` says that the caller does so too.
 */
export function fuse(branches: readonly Branch[], throws: Throws, isKept: boolean): Push {
  const bindings: Record<string, unknown> = { synchronous, resultsOf, fail };
  const bind = (value: unknown): string => {
    const name = `bound${Object.keys(bindings).length}`;
    bindings[name] = value;
    return name;
  };
  const codeOf = (some: readonly Branch[], depth: number, isShared: boolean): string => {
    const ends = some
      .filter(({ through }) => through.length === depth)
      .map(({ end }) => `${bind(end)}(record${depth});`);
    const steps = [...new Set(some.flatMap(({ through }) => through[depth] ?? []))];
    const links = steps.map((step, i) => {
      const { kind, name, fn } = throws.stateless(step);
      const mustCopy = isShared || i < steps.length - 1;
      const [given, own, result] = [`record${depth}`, `own${depth}`, `record${depth + 1}`];
      const call = `${bind(fn)}(${own})`;
      const onward = some.filter(({ through }) => through[depth] === step);
      // The results of a flatMap may share objects with each other, and a generator may go on using them.
      const next = codeOf(onward, depth + 1, step.isInternal ? mustCopy : step.kind === 'flatMap');
      const body = {
        map: `const ${result} = synchronous(${call}); ${next}`,
        filter: `if (synchronous(${call})) { const ${result} = ${own}; ${next} }`,
        flatMap: `for (const ${result} of resultsOf("flatMap's function", ${call})) { ${next} }`,
      }[kind];
      const copy = mustCopy && !step.isInternal ? `${bind(copierOf())}(${given})` : given;
      return `try { const ${own} = ${copy}; ${body} } catch (error) { throw fail(error, ${bind(name)}, ${given}); }`;
    });
    return [...ends, ...links].join('\n');
  };
  if (branches.length === 1 && branches[0]!.through.length === 0) return branches[0]!.end;
  const body = codeOf(branches, 0, isKept);
  return generate(bindings, `return function fused(record0) { ${body} };`);
}

function copierOf(): (record: unknown) => unknown {
  const copier = new Copier();
  return (record) => {
    copier.sizeBytes = 0;
    return copier.copy(record);
  };
}

/** A throw from a later step passes through this too, but keeps the step and record that it already names. */
function fail(error: unknown, step: string, record: unknown): Error {
  return placed(error, { step, record: show(record) });
}
