/** Functions between times, text and the numbers of the Unix epoch. */

import { show } from '../../base/errors.js';
import type { Numeric } from '../../data/decimal.js';
import type { Expr } from '../expressions/expr.js';
import { BIGINT, DATE, DOUBLE, INT, isNumeric, STRING, TIMESTAMP, TIMESTAMP_LTZ } from '../types.js';
import type { Call, Definitions } from './call.js';
import { DAY_MS, floorTo, monthStartMs } from './runtime/calendar.js';
import { type ParsedTime, parserOf } from './runtime/date-parser.js';
import { type Dialect, formatterOf } from './runtime/date-patterns.js';
import { parseDate, parseTimestamp, timestampText } from './runtime/time-text.js';
import { type TimeZone, timeZone } from './runtime/zones.js';

const USUAL = 'yyyy-MM-dd HH:mm:ss';
const [FIRST_MS, END_MS] = [monthStartMs(0), monthStartMs(10_000 * 12)];

const formatters = (call: Call, pattern: Expr | undefined, dialect: Dialect) =>
  call.prepared(pattern, (text) => formatterOf(text, dialect));
const parsers = (call: Call, pattern: Expr | undefined, dialect: Dialect) =>
  call.prepared(pattern, (text) => parserOf(text, dialect));

const instantOf = ({ wallMs, offsetMs }: ParsedTime, zone: TimeZone): number =>
  offsetMs === undefined ? zone.toInstant(wallMs) : wallMs - offsetMs;

function instantFormatter(
  call: Call,
  pattern: Expr | undefined,
  dialect: Dialect,
): (timeMs: number, pattern: string) => string {
  const [formatter, { toWall }] = [formatters(call, pattern, dialect), timeZone(call.site.zone)];
  return (timeMs, text) => {
    const wallMs = toWall(timeMs);
    return formatter(text)(wallMs, wallMs - timeMs);
  };
}

function dateFormat(call: Call): Expr {
  const kind = call.args[0]?.type.kind;
  if (kind === 'TIMESTAMP_LTZ')
    return call.strict(
      call.typed([TIMESTAMP_LTZ, STRING]),
      STRING,
      instantFormatter(call, call.args[1], 'DateTimeFormatter'),
    );
  if (kind !== 'STRING') {
    const args = call.typed([TIMESTAMP, STRING]);
    const formatter = formatters(call, args[1], 'DateTimeFormatter');
    return call.strict(args, STRING, (wallMs: number, pattern: string) => formatter(pattern)(wallMs, 0));
  }
  const args = call.typed([STRING, STRING]);
  const [parse, formatter] = [parserOf(USUAL, 'SimpleDateFormat'), formatters(call, args[1], 'SimpleDateFormat')];
  return call.strict(args, STRING, (text: string, pattern: string) => {
    const time = parse(text);
    return time === undefined ? null : formatter(pattern)(time.wallMs, 0);
  });
}

/** Text that does not fit the pattern is tried in the usual form too. */
function wallClockReader(call: Call, pattern: Expr | undefined): (text: string, pattern?: string) => number | null {
  const parser = parsers(call, pattern, 'DateTimeFormatter');
  return (text, own) =>
    (own === undefined ? undefined : parser(own)(text)?.wallMs) ?? parseTimestamp(text.trim()) ?? null;
}

function toTimestampLtz(call: Call): Expr {
  if (call.args[0] !== undefined && (isNumeric(call.args[0].type) || call.args[1]?.type.kind === 'INT')) {
    return call.strict(call.typed([DOUBLE, INT], 1), TIMESTAMP_LTZ, (count: number, precision: number = 3) => {
      if (precision !== 0 && precision !== 3)
        call.fail('The precision of TO_TIMESTAMP_LTZ must be 0, for seconds, or 3, for milliseconds.');
      const timeMs = Math.trunc(precision === 0 ? count * 1000 : count) + 0;
      return timeMs >= FIRST_MS && timeMs < END_MS ? timeMs : null;
    });
  }
  const args = call.typed([STRING, STRING, STRING], 1);
  const [read, zone] = [wallClockReader(call, args[1]), call.prepared(args[2], timeZone)];
  return call.strict(args, TIMESTAMP_LTZ, (text: string, pattern?: string, name: string = call.site.zone) => {
    const wallMs = read(text, pattern);
    return wallMs === null ? null : zone(name).toInstant(wallMs);
  });
}

export const TIME_FORMATS: Definitions = {
  DATE_FORMAT: dateFormat,
  TO_TIMESTAMP: (call) => {
    const args = call.typed([STRING, STRING], 1);
    return call.strict(args, TIMESTAMP, wallClockReader(call, args[1]));
  },
  TO_TIMESTAMP_LTZ: toTimestampLtz,
  TO_DATE: (call) => {
    const args = call.typed([STRING, STRING], 1);
    const parser = parsers(call, args[1], 'SimpleDateFormat');
    return call.strict(args, DATE, (text: string, pattern?: string) => {
      if (pattern === undefined) return parseDate(text) ?? null;
      return floorTo(
        (parser(pattern)(text) ?? call.fail(`${show(text)} does not fit the pattern ${show(pattern)}.`)).wallMs,
        DAY_MS,
      );
    });
  },
  FROM_UNIXTIME: (call) => {
    const args = call.typed([DOUBLE, STRING], 1);
    const format = instantFormatter(call, args[1], 'SimpleDateFormat');
    return call.strict(args, STRING, (seconds: Numeric, pattern: string = USUAL) =>
      Math.abs(Number(seconds)) < 8e12 ? format(Math.trunc(Number(seconds)) * 1000, pattern) : null,
    );
  },
  UNIX_TIMESTAMP: (call) => {
    const args = call.typed([STRING, STRING], 0);
    if (args.length === 0)
      return { ...call.strict(args, BIGINT, () => Math.floor(Date.now() / 1000)), isVolatile: true };
    const [parser, zone] = [parsers(call, args[1], 'SimpleDateFormat'), timeZone(call.site.zone)];
    return call.strict(args, BIGINT, (text: string, pattern: string = USUAL) => {
      const time = parser(pattern)(text);
      return time === undefined ? -(2n ** 63n) : Math.trunc(instantOf(time, zone) / 1000) + 0;
    });
  },
  CONVERT_TZ: (call) => {
    const args = call.typed([STRING, STRING, STRING]);
    const [parse, from, to] = [
      parserOf(USUAL, 'SimpleDateFormat'),
      call.prepared(args[1], timeZone),
      call.prepared(args[2], timeZone),
    ];
    return call.strict(args, STRING, (text: string, source: string, target: string) => {
      const time = parse(text);
      return time === undefined ? null : timestampText(to(target).toWall(instantOf(time, from(source))), 0);
    });
  },
};
