import { show } from '../../../base/errors.js';
import { refuse } from '../../errors.js';
import { apply, constant, type Expr, strict } from '../../expressions/expr.js';
import { isNumeric, isSameType, isTimestamp, type SqlType, typeName } from '../../types.js';
import type { Site } from '../site.js';
import { conversionOf, unchanged } from './conversions.js';

/** Returns `value` itself if it has the type. Otherwise it is named CAST, or TRY_CAST, and has one argument. */
export function cast(value: Expr, type: SqlType, site: Site, isTry = false): Expr {
  if (isSameType(value.type, type)) return value;
  const name = isTry ? 'TRY_CAST' : 'CAST';
  const convert = conversionOf(value.type, type, site.zone);
  if (convert === undefined) {
    const advice =
      isNumeric(value.type) && isTimestamp(type)
        ? ' Use TO_TIMESTAMP_LTZ.'
        : isTimestamp(value.type) && isNumeric(type)
          ? ' Use EXTRACT(EPOCH FROM ...).'
          : '';
    refuse(site.at, `A value of type ${typeName(value.type)} cannot be cast to ${typeName(type)}.${advice}`);
  }
  if (convert === unchanged) return apply(name, [value], type, ([own]) => own!);
  const fail = (own: unknown) =>
    refuse(site.at, `${show(own)} cannot be cast to ${typeName(type)}. TRY_CAST gives NULL for such a value.`);
  return strict(name, [value], type, ([own], code) => {
    const [call, result] = [`${code.bind(convert)}(${own})`, code.local()];
    return isTry ? `${call} ?? null` : `(${result} = ${call}) === undefined ? ${code.bind(fail)}(${own}) : ${result}`;
  });
}

/** For an argument: it is left as it is if its values have the type's form, and a constant is converted at once. */
export function coerced(value: Expr, type: SqlType, site: Site): Expr {
  const convert = conversionOf(value.type, type, site.zone);
  if (convert !== undefined && value.kind === 'constant') {
    const converted = value.value === null ? null : convert(value.value as never);
    const advice = isTimestamp(type) ? " Write it like '2024-03-01 12:30:00', with no T and no offset." : '';
    return converted === undefined
      ? refuse(site.at, `${show(value.value)} is no ${typeName(type)}.${advice}`)
      : constant(converted, type);
  }
  return convert === unchanged && value.type.kind !== 'NULL' ? value : cast(value, type, site);
}
