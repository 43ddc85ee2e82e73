/** What the built-in folds over numbers share. */

import { isNumeric } from '../../../data/decimal.js';
import type { Accessor } from '../../../plan/logical.js';
import type { FoldSpec, MemberSpec } from '../aggregates.js';

type Methods = Omit<FoldSpec, 'kind' | 'version' | 'migrate'>;

export function builtInFold(methods: Methods): FoldSpec {
  return { kind: 'fold', version: 0, migrate: undefined, ...methods };
}

export function finiteMember(label: string, of: Accessor): MemberSpec {
  const accepts = (value: unknown): boolean => isNumeric(value) && Number.isFinite(Number(value));
  return { label, of, isExact: false, accepts, wanted: "a finite number, a bigint or a decimal such as '12.50'" };
}
