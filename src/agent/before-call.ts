import { contain } from './faults.js';

/** Shows `see` the arguments of each call of one object's method, which then runs as usual. */
export function beforeCall<Name extends string>(
  hook: string,
  target: Record<Name, unknown>,
  name: Name,
  see: (args: unknown[]) => void,
): void {
  const original = target[name] as (...args: unknown[]) => unknown;
  // V8 puts a function written straight into a property in the old generation, where this one would keep
  // its whole request alive until a full collection. Naming it first avoids that.
  function watched(this: unknown, ...args: unknown[]) {
    contain(hook, () => see(args));
    return original.apply(this, args);
  }
  target[name] = watched;
}
