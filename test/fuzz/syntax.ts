// Program text as a tree that knows how each of its parts can be made simpler.

export type Code = string | Fragment;

export interface Fragment {
  parts: readonly Code[];
  /** What may stand in its place without making the program race. */
  readonly simpler: readonly Code[];
}

export function sequence(parts: readonly Code[]): Fragment {
  return { parts, simpler: [] };
}

export function code(texts: TemplateStringsArray, ...holes: (Code | number)[]): Fragment {
  const parts = holes.map((hole) => (typeof hole === 'number' ? String(hole) : hole));
  return sequence(texts.flatMap((text, at) => [text, parts[at] ?? '']));
}

export function statement(line: Code): Fragment {
  return { parts: [line, '\n'], simpler: [''] };
}

export function expression(term: Fragment): Fragment {
  return { parts: ['(', term, ')'], simpler: ['1', ...term.parts.filter((part) => typeof part !== 'string')] };
}

export function textOf(node: Code): string {
  return typeof node === 'string' ? node : node.parts.map(textOf).join('');
}

/** Simplifies the tree in place, outermost parts first, for as long as it still fails. */
export function reduce(root: Fragment, stillFails: () => boolean): void {
  for (let level = [root]; level.length > 0;) {
    for (const node of level.toReversed()) {
      const { parts } = node;
      const found = node.simpler.some((simpler) => {
        node.parts = [simpler];
        return stillFails();
      });
      if (!found) node.parts = parts;
    }
    level = level.flatMap(({ parts }) => parts.filter((part) => typeof part !== 'string'));
  }
}
