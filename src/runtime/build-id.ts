/**
 * A hash of Derecho's own code, which `npm run build` writes into this module. Run from its sources, Derecho has none,
 * and so keeps nothing on disk that depends on the compiler.
 */
export const BUILD_ID: string | undefined = undefined;
