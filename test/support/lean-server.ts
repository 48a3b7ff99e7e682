/** Every local API server now starts lean. */
export const LEAN_FLAGS: readonly string[] = [];
