// What the compiler needs to know about a function. Node supplies it through its inspector; a
// build-time plug-in could supply the same facts elsewhere.
import type { ArrowFunctionExpression, ClassExpression, FunctionExpression } from 'acorn';

export type AnyFunction = (...args: never[]) => unknown;

/** A place in the file that the user wrote, found through source maps. Lines and columns count from 1. */
export interface SourceLocation {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  /** The whole text of that file, where it can be had. */
  readonly text: string | undefined;
}

export interface BindingFacts {
  /** Proven to keep its first value for ever, so that one read serves every later call. */
  readonly stable: boolean;
  /** Declared or imported at the top level of its file. */
  readonly topLevel: boolean;
}

/** One object for each declaration. */
export interface ScratchVariable {
  /** Whether an assignment may be kept from the host, while these functions are being called by the kernel. */
  isUnseen(callers: readonly FunctionCode[]): boolean;
}

/** The text of a function or class. All closures made from one place in a script share one object. */
export interface FunctionCode {
  /** A method, getter or setter appears as its function expression. */
  readonly node: FunctionExpression | ArrowFunctionExpression | ClassExpression;
  /** The text between two offsets, as `start` and `end` of the nodes count them. */
  slice(start: number, end: number): string;
  /** Slow: for errors and reports only. */
  locate(offset: number): SourceLocation;
  /** Facts about a variable that is free in this function. */
  binding(name: string): BindingFacts;
  /** Undefined unless the free variable is proven to be assigned afresh before each read, all over its script. */
  scratch(name: string): ScratchVariable | undefined;
}

export type FunctionFacts =
  | {
      readonly kind: 'closure';
      readonly code: FunctionCode;
      /** A snapshot of the enclosing scopes, innermost first. What another context has added to its globals comes last. */
      readonly scopes: readonly Readonly<Record<string, unknown>>[];
      /** The global object of its context. */
      readonly globals: object;
    }
  | {
      readonly kind: 'bound';
      readonly target: AnyFunction;
      readonly receiver: unknown;
      readonly args: readonly unknown[];
    }
  /** Native code or a proxy. */
  | { readonly kind: 'opaque' };

export type PrivateMember =
  | { readonly kind: 'value'; readonly value: unknown }
  | { readonly kind: 'accessor'; readonly get: AnyFunction | undefined };

/** As quick as the class's own methods. Like them, these throw a TypeError for an object without the field. */
export interface PrivateField {
  get(object: object): unknown;
  set(object: object, value: unknown): void;
}

export interface SourceReader {
  /** Takes a fresh snapshot, at a fraction of a millisecond. */
  read(fn: AnyFunction): FunctionFacts;
  /** A private field, method or accessor of an object or class. `name` includes the `#`. */
  readPrivate(object: object, name: string): PrivateMember | undefined;
  /** The instance field that a class on this prototype chain declares, if any does. `name` includes the `#`. */
  privateField(prototype: object, name: string): PrivateField | undefined;
  /**
   * A new object without own properties (but for an error's `stack`), whose private fields hold arbitrary values.
   * Throws a CompileError if it has private members and making it would have a visible effect.
   */
  blankInstance(prototype: object): object;
  /** Runs a compilation, so that its many reads share their set-up. May nest. */
  batch<T>(work: () => T): T;
}
