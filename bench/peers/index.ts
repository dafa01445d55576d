import type { Device } from 'derecho';
import type { Contender } from '../contender.ts';
import { cPeers } from './c.ts';
import { cudaPeers } from './cuda.ts';
import { gpuJsPeer } from './gpujs/peer.ts';
import { javascriptPeer } from './javascript.ts';

export function peersFor(device: Device): readonly Contender[] {
  return device.type === 'gpu' ? cudaPeers : [javascriptPeer, ...cPeers, gpuJsPeer];
}
