// Parses the text of one function, which V8 has accepted in a context that the text no longer shows.
import type { Expression, Options, Parser } from 'acorn';
import { CompileError } from '../errors.ts';
import { memoize } from '../support/memoize.ts';
import { dropCoverageCounters } from './coverage.ts';
import { library } from './libraries.ts';
import type { FunctionCode } from './reader.ts';

export interface ParsedFunction {
  readonly node: FunctionCode['node'];
  /** The offset, as the nodes count, at which the function's text starts. */
  readonly textStart: number;
}

const OPTIONS: Options = {
  ecmaVersion: 'latest',
  allowImportExportEverywhere: true,
  allowSuperOutsideMethod: true,
  checkPrivateFields: false,
};

/** Acorn has no options for these two, which an arrow function may borrow from its surroundings. */
const fragmentParser = memoize(
  (Base: typeof Parser): typeof Parser =>
    class extends Base {
      get allowNewDotTarget(): boolean {
        return true;
      }
      get allowDirectSuper(): boolean {
        return true;
      }
    },
);

interface Form {
  readonly prefix: string;
  readonly suffix: string;
  unwrap(wrapper: Expression): Expression | undefined;
}

/** The line break ends a comment at the end of the text. */
const FORMS: readonly Form[] = [
  { prefix: '(', suffix: '\n)', unwrap: (expression) => expression },
  // A method of an object may be sloppy, which one in a class may not.
  {
    prefix: '({',
    suffix: '\n})',
    unwrap: (object) =>
      object.type === 'ObjectExpression' && object.properties[0]?.type === 'Property'
        ? object.properties[0].value
        : undefined,
  },
  // Only a class has private methods.
  {
    prefix: '(class{',
    suffix: '\n})',
    unwrap: (owner) =>
      owner.type === 'ClassExpression' && owner.body.body[0]?.type === 'MethodDefinition'
        ? owner.body.body[0].value
        : undefined,
  },
];

/** In characters. */
const SOURCE_LENGTH = 8 * 2 ** 20;

export function parseFunction(text: string): ParsedFunction {
  const excerpt = text.slice(0, 60).replace(/\s+/g, ' ') + (text.length > 60 ? '…' : '');
  if (text.length > SOURCE_LENGTH) {
    throw new CompileError(
      `\`${excerpt}\` has ${text.length} characters, and a function may have ${SOURCE_LENGTH}.\nKeep its data in a typed array outside it.`,
    );
  }
  const parser = fragmentParser(library('acorn').Parser);
  const failures: Error[] = [];
  for (const { prefix, suffix, unwrap } of FORMS) {
    try {
      const wrapped = prefix + text + suffix;
      const node = unwrap(parser.parseExpressionAt(wrapped, 0, OPTIONS));
      if (!isFunctionOrClass(node)) continue;
      dropCoverageCounters(node, wrapped);
      return { node, textStart: prefix.length };
    } catch (error) {
      if (!(error instanceof SyntaxError || error instanceof RangeError)) throw error;
      failures.push(error);
    }
  }
  const overflow = failures.find((failure) => failure instanceof RangeError || /stack space/.test(failure.message));
  throw new CompileError(
    overflow
      ? `\`${excerpt}\` is nested too deeply to be parsed.\nSplit its longest expression into several statements.`
      : `Derecho cannot parse \`${excerpt}\`: ${failures[0].message}.\nWrite it in standard JavaScript syntax.`,
    { cause: overflow ?? failures[0] },
  );
}

function isFunctionOrClass(node: Expression | undefined): node is FunctionCode['node'] {
  return (
    node?.type === 'FunctionExpression' || node?.type === 'ArrowFunctionExpression' || node?.type === 'ClassExpression'
  );
}
