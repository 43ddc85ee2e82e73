import { type Emit, job, valueState } from 'millrace';
import { BLOB_BYTES, bigStateBid, blobByte, hash, mix, PROFILES, tag } from '../events.js';
import { digests, generated, type Params, timing } from '../harness.js';
import { keysOf } from '../shape.js';

interface Profile {
  count: number;
  spent: number;
  blob: string;
}

const blobBytes = Buffer.alloc(BLOB_BYTES);

function newProfile(bidder: number): Profile {
  for (let k = 0; k < BLOB_BYTES; k++) blobBytes[k] = blobByte(bidder, k);
  return { count: 0, spent: 0, blob: blobBytes.toString('latin1') };
}

export default job(import.meta.url, (flow, params: Params) => {
  const profiles = keysOf(params, PROFILES);
  const bids = generated(params, (i) => bigStateBid(i, profiles));
  flow
    .from('bids', bids, timing(params))
    .keyBy('bidder')
    .process('profiles', {
      state: { profile: valueState<Profile>() },
      onRecord({ bidder, price, channel }, { state }, emit: Emit<number>) {
        const { count, spent, blob } = state.profile.get() ?? newProfile(bidder);
        state.profile.set({ count: count + 1, spent: spent + price, blob });
        const digest = hash(bidder, price, blob.charCodeAt(price % BLOB_BYTES), tag(channel));
        emit((hash(bidder, count + 1, 0, 0) + digest + mix(spent + price) - mix(spent)) | 0);
      },
    })
    .to('digests', digests(params));
});
