// Loaded before every test file.
import { tmpdir } from 'node:os';
import { join } from 'node:path';

process.env.DERECHO_VERIFY = '1';
process.env.DERECHO_CACHE_DIR ??= join(tmpdir(), `derecho-tests-${process.getuid?.() ?? 0}`);
// Nearly all of PoCL's time goes into compiling, which is quicker without its vectorizer.
process.env.POCL_WORK_GROUP_METHOD ??= 'loops';
delete process.env.DERECHO_DEVICE;
