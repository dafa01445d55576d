// The settings of a process that compiles kernels. Most tests import it by way of a helper.
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';

process.env.DERECHO_VERIFY = '1';
process.env.DERECHO_CACHE_DIR ??= join(tmpdir(), `derecho-tests-${process.getuid?.() ?? 0}`);
// A test file ends before V8's inlining has repaid its cost.
setFlagsFromString('--no-turbo-inlining');
// Nearly all of PoCL's time goes into compiling, which is quicker without its vectorizer.
process.env.POCL_WORK_GROUP_METHOD ??= 'loops';
// Most of the suite's time would go into the optimisers of gcc and lavapipe. They stay on where the generated code
// is most likely to meet their faults: for driver faults, lanes, `Math`, floats, the back ends and the fuzzer.
if (
  !process.env.TEST_OPTIMIZED &&
  /test.(algorithms|api|graph|language|passes|tensor).(?!drivers|lanes|math)/.test(process.argv[1])
) {
  process.env.DERECHO_CFLAGS ??= '-O1';
  process.env.GALLIVM_PERF ??= 'nopt';
}
// Otherwise PoCL compiles a kernel again for each shape of its launch.
process.env.POCL_WORK_GROUP_SPECIALIZATION ??= '0';
delete process.env.DERECHO_DEVICE;
