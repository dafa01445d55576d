#!/usr/bin/env node
// Each command imports its own code when it runs, so that help loads no compiler.
import { createRequire } from 'node:module';
import { Argument, Command, Option } from 'commander';
import { endSoon, EXIT_CODES, reportError, watchOutput } from './exit.ts';
import { ARGUMENTS_HELP, examples } from './help.ts';
import { parseCount, parseList, parseTolerance } from './values.ts';

const manifest: { version: string; description: string } = createRequire(import.meta.url)('../../package.json');

const program: Command = new Command('derecho')
  .description(manifest.description)
  .version(manifest.version)
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .addHelpText('after', examples('doctor', 'demo', "bench blur.js blur 'f32[1e6]' 'f32[1e6]'", 'help bench'))
  .addHelpText('after', EXIT_CODES);

/** A command that takes one of the user's functions, with arguments for it. */
function withCall(command: Command, moduleSyntax: '<module>' | '[module]'): Command {
  return command
    .argument(moduleSyntax, 'the file that exports the function, plain or as a kernel')
    .argument('[function]', "its name (default: the module's only function)")
    .argument('[arguments...]', "as below (default: the kernel's `signatures`)")
    .option('--size <count>', 'the length of arrays that are given none (default: 1e6)', parseCount)
    .option('--setup <name>', 'an exported function that returns the list of arguments, which may be of any kind')
    .addHelpText('after', ARGUMENTS_HELP);
}

program
  .command('devices')
  .summary('list the devices')
  .description('List the devices found, and say why each other back end is absent.')
  .option('--json', 'print JSON')
  .addHelpText('after', examples('devices', 'devices --json'))
  .action(async (options) => (await import('./devices.ts')).listDevices(options));

program
  .command('doctor')
  .summary('test each device, and say how to get what is absent')
  .description(
    'Run a self-test on each device, look for cuBLAS and MPI, try the cache, and say what to install or mend.',
  )
  .option('--timeout <seconds>', 'how long each test may take', parseCount, 60)
  .option('--json', 'print JSON')
  .addHelpText('after', examples('doctor', 'doctor --json --timeout 10'))
  .action(async (options) => (await import('./doctor.ts')).runDoctor(options));

program
  .command('examine', { hidden: true })
  .argument('<name>')
  .argument('[subject]')
  .action(async (name, subject) => (await import('./examinations.ts')).answer(name, subject));

program
  .command('demo')
  .summary('render a picture, and print the speed-up')
  .description('Render a picture on a device, check it against plain JavaScript, and compare the times.')
  .option('--device <selector>', 'where to run, such as cuda, cuda:1 or cpu (default: the best device)')
  .option('--output <file>', 'the PNG file to write', 'derecho-demo.png')
  .addHelpText('after', examples('demo', 'demo --device cpu --output julia.png'))
  .action(async (options) => (await import('./demo.ts')).runDemo(options));

withCall(program.command('explain'), '<module>')
  .summary('show how a function compiles')
  .description('Compile a function without running it, and report its launches, optimisations, checks and atomics.')
  .option('--device <selector>', 'the device to compile for (default: the one that a call would take)')
  .option('--code', "show each launch's generated code too")
  .option('--json', 'print JSON')
  .addOption(
    new Option('--emit <target>', 'print only the generated code, which needs no such device')
      .choices(['ptx', 'opencl', 'spirv', 'c'])
      .conflicts(['device', 'code', 'json']),
  )
  .addHelpText(
    'after',
    examples(
      "explain kernels.js scale 'f32[1000]' 2.5",
      "explain kernels.js scale 'f32[]' number --emit ptx > scale.ptx",
      'explain scene.js render --setup smallScene --device cpu --code',
    ),
  )
  .action(async (module, name, words, options) =>
    (await import('./explain.ts')).runExplain({ ...options, module, name, words }),
  );

withCall(program.command('bench'), '[module]')
  .summary('time a function, or this machine, beside plain JavaScript')
  .description(
    "Time a function on each device and as plain JavaScript, and compare the results. With no module, measure what this machine's devices can do.",
  )
  .option('--device <selectors>', 'where to run, such as cuda,cpu (default: every device that compiles)', parseList)
  .option('--tolerance <fraction>', 'how far results may differ (default: 1e-4 in f32, 1e-9 in f64)', parseTolerance)
  .option('--json', 'print JSON')
  .addHelpText(
    'after',
    examples(
      'bench',
      "bench kernels.js matmul 'f32[512*512]' 'f32[512*512]' 'f32[512*512]' 512",
      "bench kernels.js histogram 'u8[1e7]=0..255' 'i32[256]=0' --device cuda,cpu",
    ),
  )
  .action(async (module, name, words, options) =>
    module === undefined
      ? (await import('./bench-machine.ts')).benchMachine(options)
      : (await import('./bench-function.ts')).benchFunction({ ...options, module, name, words }),
  );

program
  .command('build')
  .summary('compile kernels ahead of time')
  .description("Compile a module's kernels ahead of time, for every back end, into a bundle that loadBundle reads.")
  .argument('<module>', 'a module that exports kernels with the option `signatures`')
  .requiredOption('-o, --output <file>', 'the bundle to write')
  .addHelpText('after', examples('build dist/kernels.js -o dist/kernels.bundle'))
  .action(async (module, options) => (await import('./build.ts')).runBuild(module, options));

program
  .command('cache')
  .summary('show or clear the cache of compiled code')
  .description('Say where compiled code is kept, and how much there is. DERECHO_CACHE_DIR moves it.')
  .addArgument(new Argument('[action]', "clear deletes Derecho's entries, and nothing else").choices(['clear']))
  .option('--json', 'print JSON')
  .addHelpText('after', examples('cache', 'cache --json', 'cache clear'))
  .action(async (action, options) => (await import('./cache.ts')).runCache(action, options));

watchOutput();
await program.parseAsync().catch(reportError);
endSoon();
