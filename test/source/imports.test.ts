import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { project, runNode } from './support.ts';

const EXPORTS = 'export var fixed = 1; export let live = 1; export function bump() { live++; }';

const FILES = {
  'package.json': '{ "name": "app", "type": "module", "exports": "./self.js", "imports": { "#alias": "./a.js" } }',
  'self.js': 'export const own = 1; export let ownLive = 1; () => ownLive++;',
  'a.js': EXPORTS,
  'renamed.js': "import { live } from './a.js'; export { live as fixed }; export { fixed as live } from './a.js';",
  'star/index.js': "export * from './cycle.js'; export * from '../a.js'; export * as all from '../a.js';",
  'star/cycle.js': "export * from './index.js';",
  'shadow.js': "export * from './a.js'; export let fixed = 1; fixed++;",
  'copied.js': 'let n = 1; () => n++; export default n;',
  'swapped.js': 'export default function f() { f = 1; }',
  'common.cjs': 'exports.count = 1;',
  'node_modules/@scope/pkg/package.json': '{ "type": "module", "exports": "./index.js" }',
  'node_modules/@scope/pkg/index.js': "export * from './inner.js';",
  'node_modules/@scope/pkg/inner.js': EXPORTS,
  'node_modules/common/index.js': 'exports.count = 1;',
  'node_modules/derecho/index.js': 'exports.kernel = 1;',
  'workspace/package.json': '{ "type": "module", "exports": "./index.js" }',
  'workspace/index.js': EXPORTS,
};

// `$` stands for the local name.
const STABLE_BY_IMPORT: Record<string, boolean> = {
  "{ fixed as $ } from './a.js'": true,
  "{ live as $ } from './a.js'": false,
  "{ bump as $ } from './a.js?query'": true,
  "* as $ from './a.js'": true,
  "{ fixed as $ } from './renamed.js'": false,
  "{ live as $ } from './renamed.js'": true,
  "{ fixed as $ } from './star/cycle.js'": true,
  "{ live as $ } from './star/cycle.js'": false,
  "{ all as $ } from './star/index.js'": true,
  "{ fixed as $ } from './shadow.js'": false,
  "$ from './copied.js'": true,
  "$ from './swapped.js'": false,
  "{ count as $ } from './common.cjs'": true,
  "{ count as $ } from 'common'": true,
  "{ join as $ } from 'node:path'": true,
  "{ kernel as $ } from 'derecho'": true,
  "{ fixed as $ } from '@scope/pkg'": true,
  "{ live as $ } from '@scope/pkg'": false,
  "{ fixed as $ } from 'linked'": true,
  "{ live as $ } from 'linked'": false,
  "{ own as $ } from 'app'": true,
  "{ ownLive as $ } from 'app'": false,
  "{ fixed as $ } from '#alias'": false,
};

test('an import is as stable as the variable behind it', () => {
  const clauses = Object.keys(STABLE_BY_IMPORT);
  const names = clauses.map((_, index) => `name${index}`);
  const folder = project({
    ...FILES,
    'main.js': `
      import { inspectorReader } from '../reader.cjs';
      ${clauses.map((clause, index) => `import ${clause.replace('$', names[index])};`).join('\n')}
      const { code } = inspectorReader.read(() => [${names}]);
      console.log(JSON.stringify(${JSON.stringify(names)}.map((name) => code.binding(name).stable)));`,
  });
  symlinkSync(join(folder, 'workspace'), join(folder, 'node_modules/linked'), 'junction');
  const answers = runNode(folder, 'main.js') as boolean[];
  assert.deepEqual(Object.fromEntries(clauses.map((clause, index) => [clause, answers[index]])), STABLE_BY_IMPORT);
});

test('TypeScript imports without extensions are followed, and re-exports are read live', () => {
  const folder = project({
    'package.json': '{ "type": "module" }',
    'a.ts': EXPORTS,
    'lib/index.ts': "export * from '../a.js';",
    'main.ts': `
      import { inspectorReader } from '../reader.cjs';
      import { fixed, live, bump } from './lib';
      const fn = () => fixed + live;
      const before = inspectorReader.read(fn);
      bump();
      const { code, scopes } = inspectorReader.read(fn);
      console.log(JSON.stringify([before.scopes[0].live, scopes[0].live, code.binding('fixed').stable, code.binding('live').stable]));`,
  });
  assert.deepEqual(runNode(folder, '--import', import.meta.resolve('tsx'), 'main.ts'), [1, 2, true, false]);
});
