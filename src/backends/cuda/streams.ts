// Side streams, and CUDA graphs, which are captured from the same calls that queue work on them.

import { DeviceError } from '../../errors.ts';
import type { Capture, Direction, Streams } from '../driver.ts';
import type { ExitHooks } from '../exit-hooks.ts';
import { check, CU_EVENT_DISABLE_TIMING, CU_STREAM_CAPTURE_MODE_RELAXED, CUDA_SUCCESS, type Out } from './api.ts';
import type { CudaBus } from './bus.ts';
import type { CudaQueue } from './queue.ts';

export class CudaStreams implements Streams {
  readonly sharesAllocations: boolean = true;
  readonly #queue: CudaQueue;
  readonly #bus: CudaBus;
  readonly #exitHooks: ExitHooks;
  /** A wait takes an event as it stands, so one serves for all. */
  readonly #event: bigint;
  #handles: bigint[];
  /** Captures have streams of their own, since a wait on a pool thread would spoil one. */
  readonly #capturing: bigint[] = [];

  constructor(
    queue: CudaQueue,
    bus: CudaBus,
    exitHooks: ExitHooks,
    readonly reaches: Streams['reaches'],
  ) {
    this.#queue = queue;
    this.#bus = bus;
    this.#exitHooks = exitHooks;
    this.#handles = [queue.stream];
    this.#event = queue.newEvent(CU_EVENT_DISABLE_TIMING);
    exitHooks.own(queue.api.hooks.destroyEvent, this.#event);
  }

  select(stream: number): void {
    this.#queue.selected = this.#handle(stream);
  }

  order(later: number, earlier: number): void {
    const { api } = this.#queue;
    this.#queue.enter();
    check(api, api.cuEventRecord(this.#event, this.#handle(earlier)), 'record an event');
    check(api, api.cuStreamWaitEvent(this.#handle(later), this.#event, 0), 'order two streams');
  }

  copy(direction: Direction, address: number, view: ArrayBufferView): void {
    if (direction === 'up') this.#bus.send(address, view);
    else this.#bus.fetch(view, address);
  }

  capture(enqueue: () => void): Capture | undefined {
    const { api, stream } = this.#queue;
    const graph = this.#record(enqueue);
    if (graph === undefined) return undefined;
    const made: Out<bigint> = [0n];
    const status = api.cuGraphInstantiate(made, graph, null, null, 0);
    api.cuGraphDestroy(graph);
    check(api, status, 'prepare a graph');
    const [executable] = made;
    this.#exitHooks.own(api.hooks.destroyGraph, executable);
    return {
      launch: () => {
        this.#queue.enter();
        check(api, api.cuGraphLaunch(executable, stream), 'launch a graph');
      },
      dispose: () => {
        this.#queue.makeCurrent();
        this.#exitHooks.disown(api.hooks.destroyGraph, executable);
        api.cuGraphExecDestroy(executable);
      },
    };
  }

  /** Undefined if another thread has spoilt the capture, as one that waits for the whole device does. */
  #record(enqueue: () => void): bigint | undefined {
    const { api } = this.#queue;
    const graph: Out<bigint> = [0n];
    const origin = (this.#capturing[0] ??= this.#newStream());
    this.#queue.makeCurrent();
    check(api, api.cuStreamBeginCapture(origin, CU_STREAM_CAPTURE_MODE_RELAXED), 'begin a graph');
    const handles = this.#handles;
    this.#handles = this.#capturing;
    let isWhole = false;
    try {
      this.select(0);
      enqueue();
      isWhole = true;
    } catch (error) {
      // A fault that is not the capture's comes again when the work is queued directly.
      if (!(error instanceof DeviceError)) throw error;
    } finally {
      const status = api.cuStreamEndCapture(origin, graph);
      if (status === CUDA_SUCCESS && !isWhole) api.cuGraphDestroy(graph[0]);
      isWhole &&= status === CUDA_SUCCESS;
      this.#handles = handles;
      this.select(0);
    }
    return isWhole ? graph[0] : undefined;
  }

  #handle(stream: number): bigint {
    if (this.#handles[stream] === undefined) {
      this.#handles[stream] = this.#newStream();
      if (this.#handles !== this.#capturing) this.#queue.addSide(this.#handles[stream]);
    }
    return this.#handles[stream];
  }

  #newStream(): bigint {
    const stream = this.#queue.newStream();
    this.#exitHooks.own(this.#queue.api.hooks.destroyStream, stream);
    if (this.#handles !== this.#capturing) this.#exitHooks.drainToo(stream);
    return stream;
  }
}
