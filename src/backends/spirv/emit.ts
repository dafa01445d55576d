// Kernels as SPIR-V for Vulkan 1.2. Each local is a variable, which the driver turns into registers, and each
// labelled construct is a structured loop. Every `break` must leave the innermost one (`Target.nearBreaksOnly`).
import type { Body, For, If, Instruction, Kernel, Label, Local, Query, Statement, Value } from '../../ir/nodes.ts';
import { constant } from '../../ir/values.ts';
import { contains } from '../../ir/walk.ts';
import { type FloatModes, FunctionWriter } from './function.ts';
import { type Enumerant, ENUMS } from './grammar.ts';
import { MemoryWriter } from './memory.ts';
import { type Id, missing, ModuleWriter } from './module.ts';
import { writeOperation } from './operations.ts';

const BUILT_INS: Partial<Record<string, Enumerant<'BuiltIn'>>> = {
  thread: 'LocalInvocationId',
  group: 'WorkgroupId',
  groupCount: 'NumWorkgroups',
};

const { AcquireRelease, UniformMemory, WorkgroupMemory } = ENUMS.MemorySemantics;

class KernelWriter extends FunctionWriter {
  readonly #ids = new Map<Value | Local, Id>();
  readonly #memory: MemoryWriter;
  readonly #shuffles: boolean;
  #innermost: { readonly label: Label; readonly exit: Id } | undefined;

  constructor(
    module: ModuleWriter,
    readonly kernel: Kernel,
  ) {
    super(module);
    this.#memory = new MemoryWriter(this, kernel, this.#idOf);
    this.#shuffles = contains(kernel.body, ({ kind }) => kind === 'shuffle');
  }

  write(modes: FloatModes): void {
    const { name, parameters, body } = this.kernel;
    this.#memory.parameters().forEach((id, slot) => this.#ids.set(parameters[slot], id));
    for (const statement of body) this.#statement(statement);
    this.finish(name, modes);
  }

  readonly #idOf = (thing: Value | Local): Id =>
    'value' in thing && thing.kind === 'constant'
      ? this.module.constant(thing.type, thing.value)
      : this.#ids.get(thing)!;

  #labels(count: number): Id[] {
    return Array.from({ length: count }, () => this.module.newId());
  }

  /** Writes a body into the open block, and goes on to `next` unless it breaks. */
  #body(body: Body, next: Id): void {
    for (const statement of body) {
      if (statement.kind === 'break') return this.code.write('Branch', this.#exitOf(statement.label));
      this.#statement(statement);
    }
    return this.code.write('Branch', next);
  }

  #exitOf(label: Label): Id {
    return this.#innermost?.label === label ? this.#innermost.exit : missing('a break out of several constructs');
  }

  #statement(statement: Statement): void {
    const { module, code } = this;
    if ('id' in statement) return void this.#ids.set(statement, this.#instruction(statement));
    switch (statement.kind) {
      case 'declare': {
        const { local } = statement;
        this.#ids.set(local, this.variable('Function', module.type(local.type)));
        return code.write('Store', this.#idOf(local), module.constant(local.type, 0));
      }
      case 'set':
        return code.write('Store', this.#idOf(statement.local), this.#idOf(statement.value));
      case 'store':
        return this.#memory.store(statement, this.#idOf(statement.value));
      case 'if':
        return this.#if(statement);
      case 'block':
      case 'loop':
        return this.#loop(statement.label, (again, exit) =>
          this.#body(statement.body, statement.kind === 'loop' ? again : exit),
        );
      case 'for':
        return this.#for(statement);
      case 'barrier': {
        const group = this.u32(ENUMS.Scope.Workgroup);
        return code.write('ControlBarrier', group, group, this.u32(AcquireRelease | UniformMemory | WorkgroupMemory));
      }
      default:
        return missing(statement.kind);
    }
  }

  #instruction(instruction: Instruction): Id {
    switch (instruction.kind) {
      case 'operation':
        return writeOperation(this, instruction, this.#idOf);
      case 'get':
        return this.compute('Load', instruction.type, this.#idOf(instruction.local));
      case 'load':
        return this.#memory.load(instruction);
      case 'atomic':
        return this.#memory.atomic(instruction);
      case 'allocate':
        return this.#memory.allocate(instruction);
      case 'ask':
        return this.#ask(instruction.query);
      case 'shuffle': {
        this.module.require('GroupNonUniform');
        this.module.require('GroupNonUniformShuffle');
        const operands = [this.u32(ENUMS.Scope.Subgroup), this.#idOf(instruction.value), this.u32(instruction.mask)];
        return this.compute('GroupNonUniformShuffleXor', 'u32', ...operands);
      }
    }
  }

  #ask(query: Query): Id {
    if (query === 'lane') {
      this.module.require('GroupNonUniform');
      return this.builtIn('SubgroupLocalInvocationId');
    }
    // Vulkan does not say which threads share a sub-group, so their numbers follow from the sub-groups instead.
    if (query === 'thread0' && this.#shuffles) {
      const first = this.compute('IMul', 'u32', this.builtIn('SubgroupId'), this.builtIn('SubgroupSize'));
      return this.compute('IAdd', 'u32', first, this.#ask('lane'));
    }
    const [name, axis] = [query.slice(0, -1), Number(query.at(-1))];
    return name === 'groupSize' ? this.module.specialized(axis) : this.builtIn(BUILT_INS[name] ?? missing(query), axis);
  }

  #if({ condition, consequent, alternate }: If): void {
    const { code } = this;
    const [merge, ...starts] = this.#labels(3);
    const arms = [consequent, alternate];
    code.write('SelectionMerge', merge, ENUMS.SelectionControl.None);
    code.write('BranchConditional', this.#idOf(condition), starts[0], alternate.length > 0 ? starts[1] : merge);
    for (const side of alternate.length > 0 ? [0, 1] : [0]) {
      code.write('Label', starts[side]);
      this.#body(arms[side], merge);
    }
    code.write('Label', merge);
  }

  /** `fill` ends in a branch. `step` runs between rounds. */
  #loop(label: Label, fill: (again: Id, exit: Id) => void, step?: () => void): void {
    const { code } = this;
    const [header, start, again, exit] = this.#labels(4);
    const outer = this.#innermost;
    this.#innermost = { label, exit };
    code.write('Branch', header);
    code.write('Label', header);
    code.write('LoopMerge', exit, again, ENUMS.LoopControl.None);
    code.write('Branch', start);
    code.write('Label', start);
    fill(again, exit);
    code.write('Label', again);
    step?.();
    code.write('Branch', header);
    code.write('Label', exit);
    this.#innermost = outer;
  }

  #for({ label, index, start, end, body }: For): void {
    const { module, code } = this;
    const { type } = index;
    const counter = this.variable('Function', module.type(type));
    code.write('Store', counter, this.#idOf(start));
    const round = (again: Id, exit: Id): void => {
      const [inside] = this.#labels(1);
      this.#ids.set(index, this.compute('Load', type, counter));
      const goesOn = writeOperation(this, { operator: 'lt', type: 'bool', args: [index, end] }, this.#idOf);
      code.write('BranchConditional', goesOn, inside, exit);
      code.write('Label', inside);
      this.#body(body, again);
    };
    const step = { operator: 'add', type, args: [index, constant(type, 1)] } as const;
    this.#loop(label, round, () => code.write('Store', counter, writeOperation(this, step, this.#idOf)));
  }
}

/** One module, with an entry point named after each kernel. */
export function emitSpirv(kernels: readonly Kernel[], modes: FloatModes = []): Uint32Array {
  const module = new ModuleWriter();
  for (const kernel of kernels) new KernelWriter(module, kernel).write(modes);
  return module.finish();
}
