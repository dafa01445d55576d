// How the command ends.
import { CompileError, DeviceError, InternalError } from '../errors.ts';

const REFUSED = 1;
const CHECK_FAILED = 2;
const BUG = 70;

export const EXIT_CODES: string = `
Exit codes:
  0   done
  ${REFUSED}   not done: a wrong argument or file, an absent device, a function that does not compile
  ${CHECK_FAILED}   done, but a check failed: a wrong result, or a broken device or setting
  ${BUG}  a bug in Derecho`;

/** Something that the user can put right. It is printed without a stack. */
export class CommandError extends Error {}

export function describeThrown(thrown: unknown): string {
  if (thrown instanceof CompileError || thrown instanceof DeviceError) return thrown.message;
  return thrown instanceof Error ? `${thrown.name}: ${thrown.message}` : String(thrown);
}

/** Runs the user's code, whose errors are the user's to mend. */
export function blame<T>(culprit: string, action: () => T): T {
  try {
    return action();
  } catch (cause) {
    if (cause instanceof InternalError || cause instanceof CompileError || cause instanceof DeviceError) throw cause;
    throw new CommandError(`${culprit} threw ${describeThrown(cause)}`, { cause });
  }
}

export function failCheck(message: string): void {
  console.error(`error: ${message}`);
  process.exitCode = CHECK_FAILED;
}

export function reportError(error: unknown): void {
  const isUsers =
    error instanceof CommandError ||
    error instanceof DeviceError ||
    error instanceof CompileError ||
    (error instanceof Error && 'syscall' in error);
  console.error(isUsers ? `error: ${error.message}` : error);
  process.exitCode = isUsers ? REFUSED : BUG;
}

/** A reader that has seen enough, as `head` has, is no fault. A full disk is. */
export function watchOutput(): void {
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') reportError(error);
    process.exit();
  });
}

const GRACE_MS = 1000;

/** The user's module may have left a timer or a server running. Its last writes get a moment to finish. */
export function endSoon(): void {
  setTimeout(() => process.stdout.write('', () => process.exit()), GRACE_MS).unref();
}
