interface Hole {
  start: number;
  end: number;
}

/** The unused stretches of a range of bytes. The first that fits is taken, and neighbours merge. */
export class Holes {
  readonly #holes: Hole[];

  constructor(readonly bytes: number) {
    this.#holes = [{ start: 0, end: bytes }];
  }

  get isUnused(): boolean {
    return this.#holes[0]?.start === 0 && this.#holes[0].end === this.bytes;
  }

  take(bytes: number): number | undefined {
    const at = this.#holes.findIndex(({ start, end }) => end - start >= bytes);
    if (at < 0) return undefined;
    const hole = this.#holes[at];
    hole.start += bytes;
    if (hole.start === hole.end) this.#holes.splice(at, 1);
    return hole.start - bytes;
  }

  give(start: number, bytes: number): void {
    const holes = this.#holes;
    const at = holes.findLastIndex((hole) => hole.start < start) + 1;
    const joinsBefore = holes[at - 1]?.end === start;
    const joinsAfter = holes[at]?.start === start + bytes;
    holes.splice(joinsBefore ? at - 1 : at, Number(joinsBefore) + Number(joinsAfter), {
      start: joinsBefore ? holes[at - 1].start : start,
      end: joinsAfter ? holes[at].end : start + bytes,
    });
  }
}
