export { type RedisOptions, redis } from './sink.js';
export { type RedisStoreOptions, redisStore } from './state-store.js';
