import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const available = spawnSync('ptxas', ['--version']).status === 0;

if (process.env.CI && !available) throw new Error('CI needs ptxas.');

/** Has NVIDIA's assembler accept a kernel's PTX, which checks it without a GPU. */
export function assemble(compiled, args) {
  const modules = compiled.emit('ptx', ...args);
  if (!available) return;
  const folder = mkdtempSync(join(tmpdir(), 'derecho-ptx-'));
  try {
    for (const code of modules) {
      writeFileSync(join(folder, 'module.ptx'), code);
      const { status, stderr } = spawnSync('ptxas', ['-O0', '-arch=sm_80', 'module.ptx', '-o', 'module.cubin'], {
        cwd: folder,
        encoding: 'utf8',
      });
      assert.equal(status, 0, stderr);
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
}
