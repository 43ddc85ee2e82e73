import { randomUUID } from 'node:crypto';
import { MillraceError } from '../../base/errors.js';
import type { CheckpointStorage } from '../../contracts/checkpoint-storage.js';
import { checkS3Options, placeOf, type S3Options, settingsOf } from '../../objects/s3/settings.js';
import type { S3Store } from '../../objects/s3/store.js';

/** Holds a random name of the job that was started last. */
const OWNER = 'millrace-owner';

/**
 * Checkpoints at `s3://bucket/prefix`, for `checkpoint.storage`. A job that starts there takes over from any that still
 * runs, which fails at its next checkpoint, before it has committed that one's output.
 */
export function s3Storage(location: string, options: S3Options = {}): CheckpointStorage {
  checkS3Options('s3Storage()', options);
  const place = placeOf(location);
  settingsOf(options, place);
  const owner = randomUUID();
  let isClaimed = false;
  /** The signal of the attempt that uses it. Two jobs would share `owner`, and so remove each other's files. */
  let user: AbortSignal | undefined;
  const stores = new WeakMap<AbortSignal, S3Store>();

  const storeFor = async (signal: AbortSignal): Promise<S3Store> => {
    const { S3Store } = await import('../../objects/s3/store.js');
    if (!stores.has(signal)) stores.set(signal, new S3Store(location, { s3: options, signal }));
    return stores.get(signal)!;
  };

  const checkOwner = async (store: S3Store): Promise<void> => {
    if (new TextDecoder().decode(await store.read(OWNER)) === owner) return;
    throw new MillraceError(
      'Another job has been started there since this one, and has taken over. Give each job a prefix of its own. ' +
        'To take it back, start with a new s3Storage().',
    );
  };

  return {
    location: place.location,
    async list(signal) {
      if (user !== signal && user?.aborted === false) {
        throw new MillraceError(
          'This s3Storage() is in use by a job that still runs. Give each job a prefix of its own.',
        );
      }
      user = signal;
      const store = await storeFor(signal);
      if (!isClaimed) await store.write(OWNER, Buffer.from(owner));
      isClaimed = true;
      const names = (await store.list()).filter((name) => name !== OWNER);
      // The job removes the files that it does not know, which would be all of a successor's.
      await checkOwner(store);
      return names;
    },
    async write(name, chunks, sizeBytes, signal) {
      const store = await storeFor(signal);
      // A successor claims before it lists. So if the claim stands after a manifest, any successor will find that.
      const isManifest = name.endsWith('.manifest');
      if (isManifest) await checkOwner(store);
      await store.upload(name, chunks, sizeBytes);
      if (isManifest) await checkOwner(store);
    },
    size: async (name, signal) => (await (await storeFor(signal)).size(name)) ?? missing(),
    read: async (name, offset, sizeBytes, signal) =>
      (await (await storeFor(signal)).read(name, { offset, sizeBytes })) ?? missing(),
    remove: async (name, signal) => (await storeFor(signal)).remove(name),
  };
}

function missing(): never {
  throw new MillraceError(
    'It is missing. Check that no lifecycle rule of the bucket removes objects under this prefix.',
  );
}
