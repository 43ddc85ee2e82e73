/** The header of a record batch in Kafka's format 2, which the source checks and the sink writes. */

export const MAGIC = 2;
export const LENGTH_AT = 8;
/** The length counts the bytes from here on. */
export const AFTER_LENGTH = 12;
export const MAGIC_AT = 16;
export const CHECKSUM_AT = 17;
/** The checksum covers the bytes from here on. */
export const AFTER_CHECKSUM = 21;
/** The size of the header, which counts towards a topic's limit. */
export const BATCH_BYTES = 61;

/** The flags among a batch's attributes. */
export const HAS_APPEND_TIME = 1 << 3;
export const IS_TRANSACTIONAL = 1 << 4;
export const IS_CONTROL = 1 << 5;
