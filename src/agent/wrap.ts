import { disguise } from './before-call.js';

/** Replaces a method, if this version of the package has it, with a wrapper of the same name and length. */
export function wrap<Target, Name extends keyof Target>(
  target: Target,
  name: Name,
  wrapperOf: (original: NonNullable<Target[Name]>) => NonNullable<Target[Name]>,
): void {
  const original = target[name];
  if (typeof original === 'function') target[name] = disguise(wrapperOf(original), original);
}
