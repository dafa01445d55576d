/** Counted from 0. */
export interface LineAndColumn {
  readonly line: number;
  readonly column: number;
}

/** What ends a line for JavaScript, and so for V8 and for source maps. */
export const LINE_BREAK: RegExp = /\r\n|[\n\r\u2028\u2029]/g;

/** Converts between offsets into a text and its lines and columns. */
export class LineIndex {
  readonly #starts: number[] = [0];

  constructor(text: string) {
    for (const match of text.matchAll(LINE_BREAK)) this.#starts.push(match.index + match[0].length);
  }

  /** Infinite for a line past the end of the text. */
  offsetOf({ line, column }: LineAndColumn): number {
    return (this.#starts[line] ?? Infinity) + column;
  }

  placeOf(offset: number): LineAndColumn {
    const line = this.#starts.findLastIndex((start) => start <= offset);
    return { line, column: offset - this.#starts[line] };
  }
}
