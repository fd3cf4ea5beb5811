/** Folds one more 32-bit word into a hash. */
export function mix(hash: number, word: number): number {
  const mixed = Math.imul(Math.imul(hash, 0x9e3779b1) ^ word, 0x85ebca6b);
  return mixed ^ (mixed >>> 15);
}

/** Starts the hashes that place ids in tables, so that a sender cannot choose ids that collide. No result depends on it. */
export const TABLE_SEED = (Math.random() * 2 ** 32) | 0;
