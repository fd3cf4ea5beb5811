// Watching a method adds no listener, and so changes nothing that Node or the application can count.
import { contain, reportFault } from './faults.js';

type Method = (...args: unknown[]) => unknown;

/** Shows `see` the arguments of each call of one object's method, which then runs as usual. */
export function beforeCall<Name extends string>(
  hook: string,
  target: Record<Name, unknown>,
  name: Name,
  see: (args: unknown[]) => void,
): void {
  const original = target[name] as Method;
  // V8 puts a function written straight into a property in the old generation, where this one would keep
  // its whole request alive until a full collection. Naming it first avoids that.
  function watched(this: unknown, ...args: unknown[]) {
    contain(hook, () => see(args));
    return original.apply(this, args);
  }
  target[name] = watched;
}

/**
 * The same for every instance that holds a watcher under `key`. It costs a request one property, where
 * `beforeCall` costs it a function for each method.
 */
export function beforeEachCall<Watcher, Instance = object>(
  hook: string,
  prototype: object,
  key: symbol,
  methods: Record<string, (watcher: Watcher, args: unknown[], instance: Instance) => void>,
): void {
  const patched = prototype as Record<string, Method>;
  const parent = Object.getPrototypeOf(prototype);
  for (const [name, see] of Object.entries(methods)) {
    const own = Object.hasOwn(prototype, name) ? patched[name] : undefined;
    patched[name] = function (this: Record<symbol, Watcher> | undefined, ...args) {
      const watcher = this?.[key];
      try {
        if (watcher) see(watcher, args, this as Instance);
      } catch (error) {
        reportFault(hook, error);
      }
      // An inherited method is looked up each time, since `node:domain` replaces `emit`.
      return (own ?? parent[name]).apply(this, args);
    };
  }
}
