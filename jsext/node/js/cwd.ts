declare const native: { cwd: string };

/** Where relative paths start. It is the realm's own, so process.chdir moves no other session. */
export const working = { folder: native.cwd };
