import { expect, test } from 'vitest';
import { splitText } from '../../src/checkpoint/inspect/split-text.js';
import type { FilePosition } from '../../src/connectors/files/stored/file-position.js';
import type { FollowPosition, FollowPositionVersion1 } from '../../src/connectors/files/stored/follow-position.js';
import type { Position as KafkaPosition } from '../../src/connectors/kafka/stored/position.js';
import type { StoredPosition as PaimonPosition } from '../../src/connectors/paimon/stored/position.js';
import type { RowPosition } from '../../src/connectors/parquet/stored/position.js';

const textOf = (name: string, position: unknown) => splitText({ name, position, watermark: 0, isDone: false });

const place = { offset: 50_000, line: 1234, headCrc: 1, tailCrc: 2 };
const reading = { ...place, id: '2jvg5-do0j', unreadBytes: 0, modifiedMs: 0 };

test.each([
  [{ version: 2, ...place, crc: 3 } satisfies FilePosition, 'before line 1,234'],
  [{ version: 2, row: 1000, sizeBytes: 9, footerCrc: 1 } satisfies RowPosition, 'after 1,000 rows'],
  [{ version: 2, offset: 1500, topicId: 'x', lastCrc: 7 } satisfies KafkaPosition, 'before offset 1500'],
  [{ version: 2, snapshot: 4, rows: 0, deltaList: 'x' } satisfies PaimonPosition, 'before snapshot 4'],
  [{ version: 2, snapshot: 4, rows: 1 } satisfies PaimonPosition, 'in snapshot 4, after 1 row'],
  [undefined, 'the start'],
  [null, 'null'],
  [{ offset: 3, page: 'b' }, "{ offset: 3, page: 'b' }"],
  [{ version: 1, cursor: 'b' }, "{ version: 1, cursor: 'b' }"],
])('the position %j reads as %s', (position, text) => {
  expect(textOf('a#b-c', position)).toEqual({ name: 'a#b-c', position: text });
});

test.each([
  { version: 2, file: reading, head: '', target: '', startedMs: 0, past: [] } satisfies FollowPosition,
  { version: 1, ...reading, head: '', past: [] } satisfies FollowPositionVersion1,
])('a followed file of version $version has its path and line', (position) => {
  expect(textOf('logs/a.csv#2jvg5-do0j', position)).toEqual({ name: 'logs/a.csv', position: 'before line 1,234' });
});
