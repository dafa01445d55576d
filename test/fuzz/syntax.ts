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

/** A block under a head such as `if (c) `, which it can do without. */
export function wrapper(head: Code, block: Code): Fragment {
  const braced = code`{\n${block}}`;
  return { parts: [head, braced], simpler: [braced] };
}

export function textOf(node: Code): string {
  return typeof node === 'string' ? node : node.parts.map(textOf).join('');
}

/** Simplifies the tree in place, outermost parts first, for as long as it still fails. */
export async function reduce(root: Fragment, stillFails: () => Promise<boolean>): Promise<void> {
  for (let level = [root]; level.length > 0;) {
    for (const node of level.toReversed()) {
      const { parts } = node;
      for (const simpler of node.simpler) {
        node.parts = [simpler];
        if (await stillFails()) break;
        node.parts = parts;
      }
    }
    level = level.flatMap(({ parts }) => parts.filter((part) => typeof part !== 'string'));
  }
}
