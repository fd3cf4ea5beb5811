import { createHash } from 'node:crypto';

/** Stands for a call's arguments, so that a repeat is recognised without keeping them. Undefined if they cannot be read. */
export function digestOf(values: readonly unknown[]): string | undefined {
  const hash = createHash('sha256');
  try {
    for (const value of values) {
      const bytes = value instanceof Uint8Array ? value : (JSON.stringify(value, bigintAsText) ?? '');
      hash.update(`${bytes.length}:`).update(bytes);
    }
  } catch {
    return undefined;
  }
  return hash.digest('base64');
}

function bigintAsText(_key: string, value: unknown): unknown {
  return typeof value === 'bigint' ? String(value) : value;
}
