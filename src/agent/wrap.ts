import { disguise } from './before-call.js';
import { reportFault } from './faults.js';

export type Method<Self = unknown> = (this: Self, ...args: unknown[]) => unknown;

/** Replaces a method, if this version of the package has it, with a wrapper of the same name and length. */
export function wrap<Target, Name extends keyof Target>(
  target: Target,
  name: Name,
  wrapperOf: (original: NonNullable<Target[Name]>) => NonNullable<Target[Name]>,
): void {
  const original = target[name];
  if (typeof original === 'function') target[name] = disguise(wrapperOf(original), original);
}

/** Shows `see` each call of a method, which then runs as usual, even if `see` throws. */
export function watch<Self>(
  hook: string,
  prototype: object,
  name: string,
  see: (self: Self, args: unknown[]) => void,
): void {
  const watched = (method: Method<Self>): Method<Self> =>
    function (...args) {
      try {
        see(this, args);
      } catch (error) {
        reportFault(hook, error);
      }
      return method.apply(this, args);
    };
  wrap(prototype as Record<string, Method<Self>>, name, watched);
}
