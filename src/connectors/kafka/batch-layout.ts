/** The header of a record batch in Kafka's format 2, which the source reads and the sink writes. */

export const MAGIC = 2;
export const LENGTH_AT = 8;
/** The length counts the bytes from here on. */
export const AFTER_LENGTH = 12;
export const LEADER_EPOCH_AT = 12;
export const MAGIC_AT = 16;
export const CHECKSUM_AT = 17;
/** The checksum covers the bytes from here on. */
export const AFTER_CHECKSUM = 21;
export const ATTRIBUTES_AT = 21;
export const LAST_OFFSET_DELTA_AT = 23;
export const FIRST_TIME_AT = 27;
export const MAX_TIME_AT = 35;
export const PRODUCER_ID_AT = 43;
export const PRODUCER_EPOCH_AT = 51;
export const SEQUENCE_AT = 53;
export const COUNT_AT = 57;
/** The size of the header, which counts towards a topic's limit. */
export const BATCH_BYTES = 61;

/** The flags among a batch's attributes. */
export const COMPRESSION = 7;
export const HAS_APPEND_TIME = 1 << 3;
export const IS_TRANSACTIONAL = 1 << 4;
export const IS_CONTROL = 1 << 5;
