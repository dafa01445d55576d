import type { AnyNode } from 'acorn';

export function childrenOf(node: AnyNode): AnyNode[] {
  return Object.values(node)
    .flat()
    .filter((item) => typeof item?.type === 'string');
}
