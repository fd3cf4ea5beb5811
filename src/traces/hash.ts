/** 32-bit FNV-1a. It only has to tell apart the few requests under one parent. */
export const HASH_SEED = 0x811c9dc5 | 0;

export function hashUnit(hash: number, unit: number): number {
  return Math.imul(hash ^ unit, 0x01000193);
}

export function hashBytes(bytes: Uint8Array, from: number, to: number, seed: number): number {
  let hash = seed;
  for (let at = from; at < to; at++) hash = hashUnit(hash, bytes[at] as number);
  return hash;
}

/** The hash of the text's UTF-8, so that a value hashes alike whether or not its decoder made a string of it. */
export function hashText(text: string, seed = HASH_SEED): number {
  let hash = seed;
  for (let i = 0; i < text.length; i++) {
    const char = text.charCodeAt(i);
    if (char > 127) return hashBytes(Buffer.from(text), 0, Buffer.byteLength(text), seed);
    hash = hashUnit(hash, char);
  }
  return hash;
}

/** Spreads the bits, so that hashes can be added up in any order without cancelling out. */
export function scramble(hash: number): number {
  const spread = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  return spread ^ (spread >>> 13);
}
