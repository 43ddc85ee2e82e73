import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { partOf, recordsIn } from '../../src/contracts/internal/host.js';
import { decodeFrames, encodeFrame, FILE_HEADER, FULL_FILE_BYTES } from '../../src/ports/stored/frames.js';
import { HostLog } from '../../src/ports/stored/host-log.js';
import { folderWith } from '../harness/child.js';
import { range } from '../runtime/recovery/runs.js';

const frameOf = (...records: unknown[]): Buffer => encodeFrame(records.length, [partOf(records)]).bytes;

const FRAMES = [frameOf('a', 'b'), frameOf('c'), frameOf('d', 'e', 'f')];
const FILE = Buffer.concat([FILE_HEADER, ...FRAMES]);
const LAST_FRAME_AT = FILE.length - FRAMES[2]!.length;

function logWith(bytes: Buffer): string {
  const folder = folderWith({ '0.start': '' });
  writeFileSync(join(folder, '0.log'), bytes);
  return folder;
}

function flipped(at: number, bit: number): Buffer {
  const bytes = Buffer.from(FILE);
  bytes[at]! ^= 1 << bit;
  return bytes;
}

async function recordsOf(log: HostLog): Promise<unknown[]> {
  const records = [];
  while (log.start + records.length < log.end)
    records.push(...recordsIn((await log.frameAt(log.start + records.length)).parts));
  return records;
}

async function append(log: HostLog, ...records: unknown[]): Promise<void> {
  await log.append(frameOf(...records), records.length);
  await log.close();
}

test("an input's last frame may be cut anywhere, or end in zeros, and the next push takes its place", async () => {
  for (let size = LAST_FRAME_AT; size < FILE.length; size++) {
    const cut = FILE.subarray(0, size);
    for (const torn of [cut, Buffer.concat([cut], FILE.length + 100)]) {
      const folder = logWith(torn);
      await append(await HostLog.open(folder, true), 'g');
      expect(await recordsOf(await HostLog.open(folder, false))).toEqual(['a', 'b', 'c', 'g']);
    }
  }
});

test('a torn frame whose records hold a whole log is still only torn', () => {
  const bytes = Buffer.concat([FILE, frameOf(new Uint8Array(FILE), 'tail')]);
  expect(decodeFrames('0.log', bytes.subarray(0, -1)).endBytes).toBe(FILE.length);
});

test('any wrong bit before the last frame is refused, and one in it leaves the frames before', () => {
  for (const at of range(FILE.length)) {
    for (const bit of range(8)) {
      const decode = () => decodeFrames('the/0.log', flipped(at, bit));
      const version = flipped(at, bit).readUInt32LE(4);
      if (version > 1) expect(decode).toThrow(`The log file the/0.log has format version ${version}`);
      else if (at < LAST_FRAME_AT) expect(decode).toThrow('The log file the/0.log is damaged');
      else expect(decode().frames.flatMap(({ parts }) => recordsIn(parts))).toEqual(['a', 'b', 'c']);
    }
  }
});

test("an output's file that is changed, or cut within a frame, is named and left as it is", async () => {
  const cuts = range(FRAMES[2]!.length - 1).map((i) => FILE.subarray(0, LAST_FRAME_AT + 1 + i));
  for (const bytes of [...range(FILE.length).map((at) => flipped(at, at % 8)), ...cuts, FILE.subarray(0, 3)]) {
    const folder = logWith(bytes);
    const verdict = bytes.length >= 8 && bytes.readUInt32LE(4) > 1 ? 'has format version' : 'is damaged';
    await expect(HostLog.open(folder, false)).rejects.toThrow(`${join(folder, '0.log')} ${verdict}`);
    expect(readFileSync(join(folder, '0.log'))).toEqual(bytes);
  }
});

test('a file before the last that is cut, changed or missing is named when its turn comes', async () => {
  for (const bytes of [FILE.subarray(0, LAST_FRAME_AT), FILE.subarray(0, -1), flipped(FILE.length - 1, 0), undefined]) {
    const folder = logWith(bytes ?? FILE);
    if (bytes === undefined) rmSync(join(folder, '0.log'));
    writeFileSync(join(folder, '6.log'), FILE);
    await expect(recordsOf(await HostLog.open(folder, true))).rejects.toThrow(`${join(folder, '0.log')} is damaged`);
  }
  const folder = logWith(FILE);
  rmSync(join(folder, '0.start'));
  await expect(HostLog.open(folder, true)).rejects.toThrow(/\*\.start is damaged: it is missing/);
});

test('a log goes on in a new file when one is full, and trimming deletes only those that are done with', async () => {
  const folder = folderWith();
  const names = (): string[] => readdirSync(folder).sort();
  const log = await HostLog.open(folder, true);
  const large = 'x'.repeat(FULL_FILE_BYTES);
  for (const records of [['a'], ['b', large], ['c'], ['d']]) await append(log, ...records);
  await log.trim(1);
  expect(names()).toEqual(['0.log', '1.start', '3.log']);
  expect([log.freesFileAt(2), log.freesFileAt(3)]).toEqual([false, true]);
  await log.trim(4);
  await log.trim(3);
  expect(names()).toEqual(['3.log', '4.start']);
  expect(await recordsOf(await HostLog.open(folder, true))).toEqual(['d']);
  await log.trim(9);
  await append(log, 'e');
  expect(names()).toEqual(['9.log', '9.start']);
  expect(await recordsOf(await HostLog.open(folder, true))).toEqual(['e']);
});

test('gaps in the offsets outlast a reopening, and go once they are passed', async () => {
  const folder = logWith(FILE);
  await (await HostLog.open(folder, false)).skipTo(100);
  await (await HostLog.open(folder, false)).skipTo(200);
  const log = await HostLog.open(folder, false);
  await log.skipTo(150);
  expect([log.start, log.pastGaps(3), log.pastGaps(6), log.end]).toEqual([0, 3, 200, 200]);
  expect(recordsIn((await log.frameAt(3)).parts)).toEqual(['d', 'e', 'f']);
  await log.trim(200);
  expect(readdirSync(folder)).toEqual(['200.start']);
});
