// Positions as the user sees them, in errors and reports.
import { basename, isAbsolute, relative, sep } from 'node:path';
import { CompileError } from '../errors.ts';
import { library } from './libraries.ts';
import { LINE_BREAK } from './lines.ts';
import { locateStart, originalSpan } from './original-span.ts';
import type { Position } from './position.ts';
import type { SourceLocation } from './reader.ts';

const EXCERPT_LENGTH = 60;
/** Longer lines are shown as a window of this many characters. */
const FRAME_WIDTH = 120;
const INNERMOST_CALLERS = 5;
const OUTERMOST_CALLERS = 2;

export function locationOf(position: Position): SourceLocation {
  return locateStart(position);
}

/** For example "src/filter.ts:14:23, in keepPositive". */
export function describePosition(position: Position): string {
  const { file, line, column } = locationOf(position);
  const place = `${displayPath(file)}:${line}:${column}`;
  return position.functionName ? `${place}, in ${position.functionName}` : place;
}

/** The span as the user wrote it, where source maps allow, on one short line. */
export function originalText(position: Position): string {
  const text = originalSpan(position)?.text ?? position.code.slice(position.start, position.end);
  const line = text.replace(/\s+/g, ' ').trim();
  return line.length > EXCERPT_LENGTH ? `${line.slice(0, EXCERPT_LENGTH - 1)}…` : line;
}

export function compileError(message: string, position: Position | undefined, hint?: string): CompileError {
  // What stops Node's own code, and the advice for that, mean nothing to its caller.
  if (position?.caller && locationOf(position).file.startsWith('node:'))
    return compileError(
      'A kernel cannot use this part of Node.',
      position.caller,
      'Use it before or after the kernel.',
    );
  const context = position ? [`  ${describePosition(position)}`, codeFrame(position), ...callerLines(position)] : [];
  return new CompileError([message, ...context, hint].filter(Boolean).join('\n'));
}

export function isStackOverflow(error: unknown): boolean {
  return error instanceof RangeError && /call stack/.test(error.message);
}

/** For code that exhausts the host's stack before it meets a stated limit. */
export function tooDeep(position: Position | undefined): CompileError {
  return compileError(
    'The kernel nests too deeply to be compiled.',
    position,
    'Write its deepest nest, or its longest chain of operations, as a loop.',
  );
}

let showsFolders = true;

/** For messages that leave this machine: those that `work` words name each file without its folder. */
export function withoutFolders<T>(work: () => T): T {
  showsFolders = false;
  try {
    return work();
  } finally {
    showsFolders = true;
  }
}

function displayPath(file: string): string {
  if (!showsFolders) return basename(file);
  if (!isAbsolute(file)) return file;
  const path = relative(process.cwd(), file);
  return path.startsWith(`..${sep}`) || isAbsolute(path) ? file : path;
}

/** The span's first line, underlined, and the line before it. */
function codeFrame(position: Position): string | undefined {
  const { line, column, text } = locationOf(position);
  const lines = text?.split(LINE_BREAK, line) ?? [];
  // The file may have changed since its map was made.
  if (lines.length < line || column > lines[line - 1].length) return undefined;
  const current = lines[line - 1];

  const skipped = current.length > FRAME_WIDTH ? Math.max(column - 1 - FRAME_WIDTH / 3, 0) : 0;
  const shown = window(current, skipped);
  const previous = line > 1 ? `${window(lines[line - 2], 0)}\n` : '';
  const span = originalSpan(position);
  const start = column - skipped;
  const end = Math.min(start + (span ? span.text.length - span.lead : 1), shown.length + 1);
  return library('@babel/code-frame').codeFrameColumns(
    '\n'.repeat(Math.max(line - 2, 0)) + previous + shown,
    { start: { line, column: Math.max(start - (span?.lead ?? 0), 1) }, end: { line, column: end } },
    { highlightCode: false, linesAbove: 1, linesBelow: 0 },
  );
}

/** An ellipsis takes the place of a character at each cut end, so that columns stay as they are. */
function window(line: string, skipped: number): string {
  const rest = skipped > 0 ? `…${line.slice(skipped + 1)}` : line;
  return rest.length > FRAME_WIDTH ? `${rest.slice(0, FRAME_WIDTH - 1)}…` : rest;
}

function callerLines(position: Position): string[] {
  const callers: Position[] = [];
  for (let caller = position.caller; caller; caller = caller.caller) callers.push(caller);
  const omitted = callers.length - INNERMOST_CALLERS - OUTERMOST_CALLERS;
  if (omitted < 2) return callers.map(callerLine);
  return [
    ...callers.slice(0, INNERMOST_CALLERS).map(callerLine),
    `  … ${omitted} more calls`,
    ...callers.slice(-OUTERMOST_CALLERS).map(callerLine),
  ];
}

function callerLine(caller: Position): string {
  return `  called from ${describePosition(caller)}`;
}
