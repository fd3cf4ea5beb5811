/** A handler for `startService` that makes a module's function throw, until `globalThis.uproot()` is called. */
export const plantFault = ([file, path]) => {
  const names = path.split('.');
  const name = names.pop();
  const owner = names.reduce((object, key) => object[key], require(file));
  const original = owner[name];
  owner[name] = () => {
    throw new Error('planted');
  };
  globalThis.uproot = () => {
    owner[name] = original;
  };
  return typeof original;
};
