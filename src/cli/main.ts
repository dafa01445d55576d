#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command } from 'commander';
import { CompileError, DeviceError } from '../errors.ts';
import { runBuild } from './build.ts';
import { runDemo } from './demo.ts';
import { listDevices } from './devices.ts';

const manifest: { version: string; description: string } = createRequire(import.meta.url)('../../package.json');

const program: Command = new Command('derecho').description(manifest.description).version(manifest.version);

program
  .command('devices')
  .description('list the devices found, and say why each other back end is absent')
  .option('--json', 'print JSON')
  .action(listDevices);

program
  .command('demo')
  .description('render a picture on a device, check it against plain JavaScript, and compare the times')
  .option('--device <selector>', 'where to run, such as cuda, cuda:1 or cpu (default: the best device)')
  .option('--output <file>', 'the PNG file to write', 'derecho-demo.png')
  .action(runDemo);

program
  .command('build')
  .description("compile a module's kernels ahead of time, for every back end, into a bundle that loadBundle reads")
  .argument('<module>', 'a module that exports kernels with the option `signatures`')
  .requiredOption('-o, --output <file>', 'the bundle to write')
  .action(runBuild);

try {
  await program.parseAsync();
} catch (error) {
  // An absent device, a refused kernel or an unwritable file is the user's to fix. Anything else is a bug, and keeps its stack.
  if (error instanceof DeviceError || error instanceof CompileError || (error instanceof Error && 'syscall' in error))
    program.error(`error: ${error.message}`);
  throw error;
}
