/**
 * Reads the answer to a Fetch request of version 11, and leaves its record batches as bytes. The client's own reader
 * unpacks them without checking their checksums, and fails all partitions if one has a damaged batch.
 */
import type { Reader } from '@platformatic/kafka';

export interface AbortedTransaction {
  readonly producerId: bigint;
  readonly firstOffset: bigint;
}

/** What a broker sent for one partition. */
export interface Fetched {
  readonly errorCode: number;
  readonly highWatermark: number;
  readonly lastStableOffset: number;
  readonly aborted: readonly AbortedTransaction[];
  /** Record batches, of which the last may be cut short. */
  readonly bytes: Buffer;
  /** No partition before it has any bytes, so the broker sends its first batch whole, however large that is. */
  readonly isFirst: boolean;
}

export interface FetchResponse {
  readonly errorCode: number;
  /** By `topic/partition`. */
  readonly partitions: ReadonlyMap<string, Fetched>;
}

export function readFetchResponse(reader: Reader): FetchResponse {
  reader.readInt32(); // the throttle time
  const errorCode = reader.readInt16();
  reader.readInt32(); // the session
  const partitions = new Map<string, Fetched>();
  let isFirst = true;
  for (let topicsLeft = reader.readInt32(); topicsLeft > 0; topicsLeft--) {
    const topic = reader.readString(false);
    for (let partitionsLeft = reader.readInt32(); partitionsLeft > 0; partitionsLeft--) {
      const name = `${topic}/${reader.readInt32()}`;
      const fetched = readPartition(reader, isFirst);
      partitions.set(name, fetched);
      isFirst &&= fetched.bytes.length === 0;
    }
  }
  return { errorCode, partitions };
}

function readPartition(reader: Reader, isFirst: boolean): Fetched {
  const errorCode = reader.readInt16();
  const highWatermark = Number(reader.readInt64());
  const lastStableOffset = Number(reader.readInt64());
  reader.readInt64(); // the log's first offset
  const readAborted = (): AbortedTransaction => ({ producerId: reader.readInt64(), firstOffset: reader.readInt64() });
  const aborted = reader.readArray(readAborted, false, false);
  reader.readInt32(); // the preferred replica
  const bytes = reader.readBytes(false);
  return { errorCode, highWatermark, lastStableOffset, aborted, bytes, isFirst };
}
