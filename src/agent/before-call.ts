// Watching a method adds no listener, and so changes nothing that Node or the application can count.
import { contain, reportFault } from './faults.js';

type Method = (...args: unknown[]) => unknown;

/** Gives a wrapper the name and length of the function that it replaces. Some libraries go by a function's length. */
export function disguise<Wrapper extends object>(wrapper: Wrapper, original: object): Wrapper {
  for (const key of ['name', 'length'])
    Object.defineProperty(wrapper, key, { value: Reflect.get(original, key), configurable: true });
  return wrapper;
}

/** Gives one object a method of its own. It is not enumerable, so code that copies the object's fields leaves it behind. */
export function overrideOn(target: object, name: string, value: (...args: never[]) => unknown): void {
  Object.defineProperty(target, name, { value, writable: true, configurable: true });
}

/** Shows `see` the arguments of each call of one object's method, which then runs as usual. */
export function beforeCall<Name extends string>(
  hook: string,
  target: Record<Name, unknown>,
  name: Name,
  see: (args: unknown[]) => void,
): void {
  const original = target[name] as Method;
  overrideOn(target, name, function (this: unknown, ...args: unknown[]) {
    contain(hook, () => see(args));
    return original.apply(this, args);
  });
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
    const watched: Method = function (this: Record<symbol, Watcher> | undefined, ...args) {
      const watcher = this?.[key];
      try {
        if (watcher) see(watcher, args, this as Instance);
      } catch (error) {
        reportFault(hook, error);
      }
      // An inherited method is looked up each time, since `node:domain` replaces `emit`.
      return (own ?? parent[name]).apply(this, args);
    };
    disguise(watched, own ?? parent[name]);
    if (own) patched[name] = watched;
    else overrideOn(prototype, name, watched);
  }
}
