// Libraries write on the errors that they are given, so each denial gets a copy of the error that it repeats.

const DEEPEST_CAUSE = 5;

/** What Node says of a connection that failed. It describes the dependency, and nothing of the request. */
const ABOUT_CONNECTION = new Set<PropertyKey>([
  'name',
  'code',
  'errno',
  'syscall',
  'address',
  'port',
  'hostname',
]);

/** On a kept copy, the error whose stack it stands for. */
const ORIGINAL = Symbol('stormgauge.original');

/** A new error with the same class, message, stack and fields. Its causes are copied too. */
export function copyError<Failure>(error: Failure): Failure {
  return copy(error, () => true, 0);
}

/**
 * A copy to keep, which must itself be copied for the application. V8 formats a stack when it is first read, which
 * takes tens of microseconds, so the stack is read from the original only if a denial comes to repeat it.
 */
export function keptCopy<Failure>(error: Failure): Failure {
  return copy(error, (key) => key !== 'stack', 0, true);
}

/**
 * A copy for another caller: the class, the code and the address, and no other field. The message is kept if the
 * system wrote it, or if `isMessageShared` because several different requests got it.
 */
export function anonymousCopy<Failure>(error: Failure, isMessageShared: boolean): Failure {
  const isKept: Filter = (key, owner) =>
    key === 'message' ? isMessageShared || 'syscall' in owner : ABOUT_CONNECTION.has(key);
  return copy(error, isKept, 0);
}

type Filter = (key: PropertyKey, owner: Error) => boolean;

function copy<Failure>(error: Failure, isKept: Filter, depth: number, linksStack = false): Failure {
  if (!(error instanceof Error) || depth > DEEPEST_CAUSE) return error;
  const keeps = (key: PropertyKey) => isKept(key, error);
  const { name, code } = error as NodeJS.ErrnoException;
  const message = keeps('message') ? error.message : typeof code === 'string' ? code : name;
  // Only the constructors make what `util.types.isNativeError` and DOMException's getters accept.
  const made = withoutStack(() =>
    error instanceof DOMException ? new DOMException(message, name) : new Error(message),
  );
  Object.setPrototypeOf(made, Object.getPrototypeOf(error));
  const copyCause = (cause: unknown) =>
    cause instanceof Error || keeps('cause') ? copy(cause, isKept, depth + 1, linksStack) : undefined;
  for (const key of Reflect.ownKeys(error)) {
    let value: unknown;
    if (key === 'cause') value = copyCause(error.cause);
    else if (key === 'errors' && error instanceof AggregateError) value = error.errors.map(copyCause);
    else if (key === ORIGINAL || !keeps(key)) continue;
    else value = key === 'stack' ? stackOf(error) : fieldsOf(error)[key];
    const enumerable = Object.prototype.propertyIsEnumerable.call(error, key);
    // An assignment is several times as fast, but would run an inherited setter, and always makes an enumerable field.
    if (key === 'stack' || (enumerable && !(key in made))) fieldsOf(made)[key] = value;
    else Object.defineProperty(made, key, { value, enumerable, writable: true, configurable: true });
  }
  if (linksStack) fieldsOf(made)[ORIGINAL] = error;
  return made as Failure;
}

const fieldsOf = (error: Error) => error as unknown as Record<PropertyKey, unknown>;

/** A stack quotes the message as it is when first read, and the application may have added its user's data to that. */
function stackOf(error: Error): string | undefined {
  const original = fieldsOf(error)[ORIGINAL] as Error | undefined;
  return (original?.message === error.message ? original : error).stack;
}

/** The stack of an error that the agent makes would show only its own frames, and costs more than the rest of a denial. */
export function withoutStack<T>(makeError: () => T): T {
  const { stackTraceLimit } = Error;
  // `Reflect.set` does not throw under `--frozen-intrinsics`.
  Reflect.set(Error, 'stackTraceLimit', 0);
  try {
    return makeError();
  } finally {
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
  }
}
