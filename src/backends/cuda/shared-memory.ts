// PTX may declare only so much shared memory. A kernel that has more keeps all its shared arrays in the block that
// each launch sets aside, where those that are sized at launch always lie.
import type { KernelLayout } from '../driver.ts';

export const STATIC_SHARED_BYTES = 48 * 1024;

function declaredBytes({ sharedBytes }: KernelLayout): number {
  return sharedBytes > STATIC_SHARED_BYTES ? 0 : sharedBytes;
}

/** The most that a launch may set aside. */
export function dynamicSharedRoom(layout: KernelLayout, deviceBytes: number): number {
  return layout.sizedAtLaunch.length > 0
    ? deviceBytes - declaredBytes(layout)
    : layout.sharedBytes - declaredBytes(layout);
}

/** `words` is the block of parameters. */
export function dynamicSharedBytes(layout: KernelLayout, words: Uint32Array): number {
  const { sharedBytes, sizedAtLaunch } = layout;
  let bytes = sharedBytes - declaredBytes(layout);
  for (let at = 0; at < sizedAtLaunch.length; at++)
    bytes += words[2 * sizedAtLaunch[at].slot] * sizedAtLaunch[at].elementBytes;
  return bytes;
}
