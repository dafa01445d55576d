// Numbers of bytes as people write them.

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  return `${Number((bytes / 1024 ** power).toPrecision(4))} ${UNITS[power]}`;
}

/** Of a number of bytes, or text such as `'512MB'` or `'1.5 GiB'`. A KB is 1,024 bytes too. Undefined if it is neither. */
export function parseBytes(size: unknown): number | undefined {
  const [, digits, prefix = ''] = /^\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(?:i?b)?|b)?\s*$/i.exec(String(size)) ?? [];
  const bytes = Math.floor(Number(digits) * 1024 ** ('kmgt'.indexOf(prefix.toLowerCase() || '?') + 1));
  return (typeof size === 'string' || typeof size === 'number') && Number.isSafeInteger(bytes) && bytes > 0
    ? bytes
    : undefined;
}
