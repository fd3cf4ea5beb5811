// Caches for what a hook would otherwise work out on every call.

/** Gives each of a library's objects one companion, made when it is first asked for. */
export function companionOf<Key extends object, Value>(make: (key: Key) => Value): (key: Key) => Value {
  const made = new WeakMap<Key, Value>();
  return (key) => {
    if (!made.has(key)) made.set(key, make(key));
    return made.get(key) as Value;
  };
}

/** Remembers what `read` gives for each text. The texts may never repeat, so it starts afresh once it has `most`. */
export function memoised<Value>(most: number, read: (text: string) => Value): (text: string) => Value {
  const known = new Map<string, Value>();
  return (text) => {
    let value = known.get(text);
    if (value === undefined) {
      if (known.size === most) known.clear();
      value = read(text);
      known.set(text, value);
    }
    return value;
  };
}
