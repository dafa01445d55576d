// The tools, and a project into which the packed Derecho is installed. Both lie outside the checkout, so that nothing
// is found in its node_modules by luck.
import { cpSync, mkdtempSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { temporaryFolder } from '../../support/folders.ts';
import { run } from '../installed.ts';

export const { values: options } = parseArgs({
  options: { all: { type: 'boolean' }, only: { type: 'string', default: '' }, tools: { type: 'string' } },
});

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
export const CHECKOUT = here('../../..');

const tools = options.tools ? resolve(options.tools) : temporaryFolder();
export const tool = (path) => join(tools, 'node_modules', path);
export const nodeOf = (version) => tool(`node${version}/bin/node`);

const INSTALL = ['npm', 'install', '--no-audit', '--no-fund', '--prefer-offline'];

function installTools() {
  for (const name of ['package.json', 'package-lock.json']) cpSync(here(name), join(tools, name));
  // Each version of Node would claim the command `node`.
  return run(tools, [...INSTALL, '--no-bin-links', options.all ? '--include=dev' : '--omit=dev']);
}

/** Returns the folder of a new project. */
export async function install(source) {
  const folder = temporaryFolder();
  writeFileSync(join(folder, 'package.json'), '{ "type": "module" }');
  await run(folder, [...INSTALL, source]);
  return folder;
}

async function packAndInstall() {
  const folder = temporaryFolder();
  await run(CHECKOUT, ['npm', 'pack', '--ignore-scripts', '--pack-destination', folder]);
  const archive = join(folder, readdirSync(folder)[0]);
  return { archive, app: await install(archive) };
}

export const [{ archive, app }] = await Promise.all([packAndInstall(), installTools()]);

/** A copy of the program, which finds the tools beside it and Derecho above. */
export function project(type = 'module') {
  const folder = mkdtempSync(join(app, 'project-'));
  cpSync(here('program'), folder, { recursive: true });
  symlinkSync(tool(''), join(folder, 'node_modules'));
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ type }));
  return folder;
}
