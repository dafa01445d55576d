// One entry point under construction.
import type { Element, Type } from '../../ir/types.ts';
import { type Enumerant, ENUMS, type Opcode } from './grammar.ts';
import { type Id, type ModuleWriter, Section } from './module.ts';
import { stringWords } from './words.ts';

/** The execution modes that ask for IEEE 754's floats. Each has a capability of the same name. */
export type FloatMode = Exclude<Enumerant<'ExecutionMode'>, 'LocalSize'>;

/** Those that a device offers, for floats of 32 and 64 bits. */
export type FloatModes = readonly (readonly [mode: FloatMode, width: 32 | 64])[];

export class FunctionWriter {
  readonly code = new Section();
  /** These must open the function. */
  readonly #variables = new Section();
  /** The module's variables that it uses. */
  readonly #interface = new Set<Id>();

  constructor(readonly module: ModuleWriter) {}

  /** An instruction that has a result. */
  compute(opcode: Opcode, type: Type | Element | Id, ...operands: number[]): Id {
    const id = this.module.newId();
    this.code.write(opcode, typeof type === 'number' ? type : this.module.type(type), id, ...operands);
    return id;
  }

  glsl(name: Enumerant<'Glsl'>, type: Type, ...operands: Id[]): Id {
    return this.compute('ExtInst', type, this.module.glsl, ENUMS.Glsl[name], ...operands);
  }

  u32(value: number): Id {
    return this.module.constant('u32', value);
  }

  variable(storage: Enumerant<'StorageClass'>, type: Id, ...initializer: Id[]): Id {
    const { module } = this;
    const pointer = module.pointer(storage, type);
    const operands = [ENUMS.StorageClass[storage], ...initializer];
    if (storage !== 'Function') return this.#use(module.declare('Variable', pointer, operands));
    const id = module.newId();
    this.#variables.write('Variable', pointer, id, ...operands);
    return id;
  }

  /** Reads a u32, or with an axis, one of three. */
  builtIn(name: Enumerant<'BuiltIn'>, axis?: number): Id {
    const { module } = this;
    const type = axis === undefined ? module.type('u32') : this.#triple();
    const variable = module.once(`built-in ${name}`, () =>
      module.decorate(this.variable('Input', type), 'BuiltIn', ENUMS.BuiltIn[name]),
    );
    const value = this.compute('Load', type, this.#use(variable));
    return axis === undefined ? value : this.compute('CompositeExtract', 'u32', value, axis);
  }

  finish(name: string, modes: FloatModes): void {
    const { module } = this;
    module.once('group size', () => {
      const sizes = [0, 1, 2].map((axis) => module.specialized(axis));
      const composite = module.declare('SpecConstantComposite', this.#triple(), sizes);
      module.decorate(composite, 'BuiltIn', ENUMS.BuiltIn.WorkgroupSize);
    });
    const [id, nothing] = [module.newId(), module.derivedType('TypeVoid')];
    const { entryPoints, executionModes, functions } = module;
    entryPoints.write('EntryPoint', ENUMS.ExecutionModel.GLCompute, id, ...stringWords(name), ...this.#interface);
    for (const [mode, width] of modes) {
      module.require(mode);
      executionModes.write('ExecutionMode', id, ENUMS.ExecutionMode[mode], width);
    }
    functions.write('Function', nothing, id, ENUMS.FunctionControl.None, module.derivedType('TypeFunction', nothing));
    functions.write('Label', module.newId());
    functions.append(this.#variables);
    functions.append(this.code);
    functions.write('Return');
    functions.write('FunctionEnd');
  }

  #triple(): Id {
    return this.module.derivedType('TypeVector', this.module.type('u32'), 3);
  }

  #use(variable: Id): Id {
    this.#interface.add(variable);
    return variable;
  }
}
