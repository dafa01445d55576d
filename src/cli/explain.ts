import { type Explanation, formatExplanation } from '../api/explain.ts';
import { kernel } from '../api/kernel.ts';
import { BACKENDS, type CodeFormat } from '../backends/backend.ts';
import { blame, CommandError } from './exit.ts';
import { asJson } from './output.ts';
import { type CallRequest, loadCalls, type UserCall } from './user-call.ts';
import { divertingOutput } from './user-module.ts';

interface ExplainRequest extends CallRequest {
  readonly device?: string;
  readonly emit?: CodeFormat;
  readonly code?: boolean;
  readonly json?: boolean;
}

function emit({ fn, options, title, makeArguments }: UserCall, format: CodeFormat): string {
  const backend = BACKENDS.find((each) => each.format === format)!;
  const args = makeArguments();
  const modules = blame(`Compiling ${title}`, () => kernel(fn, options).emit(format, ...args));
  if (modules.length === 0) throw new CommandError(`${title} leaves no work for a device, so there is no code.`);
  return modules.map((code) => backend.show(code).trimEnd()).join('\n\n');
}

function explain({ fn, options, title, makeArguments }: UserCall, device: string | undefined): Explanation {
  const args = makeArguments();
  const run = kernel(fn, device === undefined ? options : { ...options, device });
  const explanation = blame(`Compiling ${title}`, () => run.explain(...args));
  if (explanation.backend === 'js' || explanation.backend === 'check')
    throw new CommandError(`The ${explanation.backend} device generates no code. Name another, or use --emit.`);
  return explanation;
}

async function report(request: ExplainRequest): Promise<string> {
  const calls = await loadCalls(request);
  const { emit: format, device } = request;
  if (format) return calls.map((call) => emit(call, format)).join('\n\n');
  const reports = calls.map((call) => ({ call: call.title, ...explain(call, device) }));
  if (request.json) return asJson(reports);
  return reports.map((each) => `${each.call}: ${formatExplanation(each, request.code === true)}`).join('\n\n');
}

/** `derecho explain` */
export async function runExplain(request: ExplainRequest): Promise<void> {
  console.log(await divertingOutput(() => report(request)));
}
