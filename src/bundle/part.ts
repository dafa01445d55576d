const SHOWN_CHARACTERS = 40;

/** A part of a bundle's JSON. Each accessor checks what it finds, and names the place if that is wrong. */
export class Part {
  constructor(
    readonly json: unknown,
    /** What errors call the bundle. */
    readonly origin: string,
    readonly parent?: Part,
    readonly key?: string | number,
  ) {}

  get isPresent(): boolean {
    return this.json !== undefined;
  }

  get #path(): string {
    if (!this.parent) return '';
    return `${this.parent.#path}${typeof this.key === 'number' ? `[${this.key}]` : `.${this.key}`}`;
  }

  reject(wanted: string): never {
    const text = JSON.stringify(this.json) ?? 'missing';
    const found = text.length > SHOWN_CHARACTERS ? `${text.slice(0, SHOWN_CHARACTERS)}…` : text;
    throw new Error(`${this.origin} is damaged: ${this.#path.slice(1)} should be ${wanted}, but is ${found}.`);
  }

  field(key: string): Part {
    const { json } = this;
    if (typeof json !== 'object' || json === null || Array.isArray(json)) this.reject('an object');
    return new Part(Object.hasOwn(json, key) ? Reflect.get(json, key) : undefined, this.origin, this, key);
  }

  items(least: number = 0, most: number = Infinity): Part[] {
    const { json } = this;
    if (!Array.isArray(json)) this.reject('a list');
    if (json.length < least || json.length > most)
      this.reject(`a list of ${json.length < least ? `at least ${least}` : `at most ${most}`} items`);
    return json.map((item, position) => new Part(item, this.origin, this, position));
  }

  tuple(length: number): Part[] {
    return this.items(length, length);
  }

  /** The word with which a list starts. */
  head<const Word extends string>(words: readonly Word[]): Word {
    return this.items(1)[0].oneOf(words);
  }

  oneOf<const Word extends string>(words: readonly Word[]): Word {
    return words.includes(this.json as Word) ? (this.json as Word) : this.reject(`one of ${words.join(', ')}`);
  }

  text(): string {
    return typeof this.json === 'string' ? this.json : this.reject('a string');
  }

  matching(pattern: RegExp, wanted: string): string {
    return pattern.test(this.text()) ? this.text() : this.reject(wanted);
  }

  /** False if it is absent. */
  flag(): boolean {
    return typeof this.json === 'boolean' || !this.isPresent ? this.json === true : this.reject('true or false');
  }

  integer(): number {
    return Number.isSafeInteger(this.json) ? (this.json as number) : this.reject('a whole number');
  }

  count(below: number = Infinity): number {
    const count = this.integer();
    if (count < 0) this.reject('at least 0');
    return count < below ? count : this.reject(`below ${below}`);
  }

  /** The item whose position it is. */
  pick<T>(items: readonly T[]): T {
    return items[this.count(items.length)];
  }
}
