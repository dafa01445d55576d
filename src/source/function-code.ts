import type { Debugger } from 'node:inspector';
import { bindingFacts, NOTHING_KNOWN } from './bindings.ts';
import { parseFunction } from './parse-function.ts';
import type { BindingFacts, FunctionCode, SourceLocation } from './reader.ts';
import { batch, scriptById, type Script } from './scripts.ts';
import { linesOf, locateInScript } from './source-maps.ts';

interface Placement {
  readonly script: Script;
  /** The offset of the function's text in the script. */
  readonly start: number;
}

/** The text at one place in a script. The script is fetched only when a question needs it. */
export class ScriptFunctionCode implements FunctionCode {
  readonly node: FunctionCode['node'];
  readonly #text: string;
  readonly #textStart: number;
  readonly #location: Debugger.Location;
  readonly #privateNames: ReadonlySet<string>;
  readonly #bindings = new Map<string, BindingFacts>();
  #placement: Placement | undefined;

  /** `privateNames` are the variables in reach that other scripts cannot see. */
  constructor(text: string, location: Debugger.Location, privateNames: readonly string[]) {
    ({ node: this.node, textStart: this.#textStart } = parseFunction(text));
    this.#text = text;
    this.#location = location;
    this.#privateNames = new Set(privateNames.filter((name) => text.includes(name)));
  }

  slice(start: number, end: number): string {
    return this.#text.slice(start - this.#textStart, end - this.#textStart);
  }

  locate(offset: number): SourceLocation {
    const { script, start } = this.#place() ?? { script: { url: '', sourceMapUrl: '', text: this.#text }, start: 0 };
    return locateInScript(script, start + Math.max(offset - this.#textStart, 0));
  }

  binding(name: string): BindingFacts {
    if (!this.#bindings.has(name))
      this.#bindings.set(
        name,
        batch(() => this.#analyze(name)),
      );
    return this.#bindings.get(name)!;
  }

  #analyze(name: string): BindingFacts {
    const placement = this.#place();
    if (!placement) return NOTHING_KNOWN;
    // The text of a method starts with its key, but the span is that of the function alone.
    const shift = placement.start - this.#textStart;
    const span = { start: this.node.start + shift, end: this.node.end + shift };
    return bindingFacts(placement.script, span, name, this.#privateNames.has(name));
  }

  #place(): Placement | undefined {
    if (this.#placement) return this.#placement;
    const { scriptId, lineNumber, columnNumber = 0 } = this.#location;
    const script = scriptById(scriptId);
    if (!script) return undefined;
    const line = lineNumber - script.startLine;
    const inside = linesOf(script).offsetOf({ line, column: columnNumber - (line === 0 ? script.startColumn : 0) });
    // V8 points into the text: at the parameters of a function, or at those of a class's constructor.
    const start = script.text.lastIndexOf(this.#text, inside);
    if (start >= 0 && inside < start + this.#text.length) this.#placement = { script, start };
    return this.#placement;
  }
}
