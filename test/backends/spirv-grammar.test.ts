// The emitter's numbers, against the grammar that Khronos publishes with its headers.
import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { test } from 'node:test';
import { ENUMS, INSTRUCTIONS, MAGIC } from '../../src/backends/spirv/grammar.ts';

const FOLDER = '/usr/include/spirv/unified1';
const skip = !process.env.CI && !existsSync(FOLDER) && 'no spirv-headers';
const read = (name) => JSON.parse(readFileSync(`${FOLDER}/${name}.grammar.json`, 'utf8'));

test('opcodes and results are those of the grammar', { skip }, () => {
  const { instructions, magic_number: magic } = read('spirv.core');
  assert.equal(MAGIC, Number(magic));
  for (const [name, [opcode, ...kinds]] of Object.entries(INSTRUCTIONS)) {
    const { opcode: official, operands = [] } = instructions.find(({ opname }) => opname === `Op${name}`);
    const result = operands.findIndex(({ kind }) => kind === 'IdResult');
    assert.deepEqual([opcode, kinds.indexOf('result')], [official, result], name);
  }
});

test('enumerants are those of the grammar', { skip }, () => {
  const { Glsl, ...core } = ENUMS;
  const { operand_kinds: kinds } = read('spirv.core');
  for (const [name, members] of Object.entries(core)) {
    const { enumerants } = kinds.find(({ kind }) => kind === name);
    for (const [member, value] of Object.entries(members))
      assert.equal(value, Number(enumerants.find(({ enumerant }) => enumerant === member).value), `${name} ${member}`);
  }
  const { instructions } = read('extinst.glsl.std.450');
  for (const [name, value] of Object.entries(Glsl))
    assert.equal(value, instructions.find(({ opname }) => opname === name).opcode, name);
});
