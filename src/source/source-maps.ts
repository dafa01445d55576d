// From a place in a loaded script to the place in the file that the user wrote.
import { readFileSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import type { TraceMap } from '@jridgewell/trace-mapping';
import { memoize } from '../support/memoize.ts';
import { library } from './libraries.ts';
import { LINE_BREAK, LineIndex, type LineAndColumn } from './lines.ts';
import type { SourceLocation } from './reader.ts';
import type { Script } from './scripts.ts';

const BYTE_ORDER_MARK = '\uFEFF';

type ScriptText = Pick<Script, 'url' | 'text' | 'sourceMapUrl'> & Partial<Pick<Script, 'file'>>;

export const linesOf: (script: ScriptText) => LineIndex = memoize((script) => new LineIndex(script.text));

const writtenTextOf = memoize((script: ScriptText) => textWithTypes(script) ?? clean(script.text));
const originalTextsOf = memoize((_map: TraceMap) => new Map<string, string | undefined>());

const sourceMapOf = memoize(({ url, sourceMapUrl }: ScriptText): TraceMap | undefined => {
  if (!sourceMapUrl) return undefined;
  const { AnyMap, decodedMappings } = library('@jridgewell/trace-mapping');
  try {
    const scriptUrl = URL.canParse(url) ? url : pathToFileURL(url).href;
    const mapUrl = new URL(sourceMapUrl, scriptUrl);
    const map =
      mapUrl.protocol === 'data:'
        ? new AnyMap(decodeDataUrl(sourceMapUrl), scriptUrl)
        : new AnyMap(clean(readFileSync(mapUrl, 'utf8')), mapUrl.href);
    decodedMappings(map);
    return map;
  } catch {
    // Packages often name a map that they do not ship. The script itself is then the best source.
    return undefined;
  }
});

export function locateInScript(script: ScriptText, offset: number): SourceLocation {
  const place = linesOf(script).placeOf(offset);
  const column = place.line === 0 && script.text.startsWith(BYTE_ORDER_MARK) ? place.column - 1 : place.column;
  const map = sourceMapOf(script);
  return (
    (map && locateInMap(map, place, script.url)) ?? {
      file: pathOf(script.url) || '<anonymous>',
      line: place.line + 1,
      column: column + 1,
      text: writtenTextOf(script),
    }
  );
}

function locateInMap(map: TraceMap, place: LineAndColumn, scriptUrl: string): SourceLocation | undefined {
  const { originalPositionFor, sourceContentFor } = library('@jridgewell/trace-mapping');
  const { source, line, column } = originalPositionFor(map, { line: place.line + 1, column: place.column });
  if (source === null) return undefined;
  const file = sourcePath(map, source, pathOf(scriptUrl));
  const texts = originalTextsOf(map);
  if (!texts.has(source)) texts.set(source, sourceContentFor(map, source) ?? readIfPresent(file));
  const text = texts.get(source);
  return { file, line, column: column + 1, text: text && clean(text) };
}

/** Node strips types by putting spaces in their place, so the file serves as long as all its lines keep their lengths. */
function textWithTypes({ file, text }: ScriptText): string | undefined {
  const written = file && /\.[cm]?ts$/.test(file) ? readIfPresent(file) : undefined;
  if (written === undefined) return undefined;
  const [writtenLines, loadedLines] = [written, text].map((each) => clean(each).split('\n'));
  return writtenLines.every((line, index) => line.length === loadedLines[index]?.length) ? clean(written) : undefined;
}

function sourcePath(map: TraceMap, source: string, scriptPath: string): string {
  // The format asks for URLs, but tsx writes a path as it is, at times with `.ts` for `.mts` or `.cts`.
  const written = map.sources[map.resolvedSources.indexOf(source)];
  if (!written || !isAbsolute(written) || map.sourceRoot) return pathOf(source);
  return written === scriptPath.replace(/\.[cm]ts$/, '.ts') ? scriptPath : written;
}

function decodeDataUrl(url: string): string {
  const comma = url.indexOf(',');
  const data = url.slice(comma + 1);
  return url.slice(0, comma).endsWith(';base64') ? Buffer.from(data, 'base64').toString() : decodeURIComponent(data);
}

function readIfPresent(file: string): string | undefined {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return undefined;
  }
}

function pathOf(url: string): string {
  // tsc does not escape a percent sign in a file's name.
  return url.startsWith('file:///') ? fileURLToPath(url.replace(/%(?![\da-f]{2})/gi, '%25')) : url;
}

function clean(text: string): string {
  return (text.startsWith(BYTE_ORDER_MARK) ? text.slice(1) : text).replace(LINE_BREAK, '\n');
}
