/**
 * Listens to an abort signal that may live as long as the process. However many calls share it, it has one
 * listener of ours, and none once they are done.
 */
interface Listening {
  readonly reactions: Set<() => void>;
  readonly listener: () => void;
}

const listening = new WeakMap<AbortSignal, Listening>();

/** Returns the function that stops listening. */
export function onAbort(signal: AbortSignal, react: () => void): () => void {
  const known = listening.get(signal);
  const { reactions, listener } = known ?? listen(signal);
  const reaction = () => react();
  reactions.add(reaction);
  return () => {
    if (!reactions.delete(reaction) || reactions.size > 0) return;
    signal.removeEventListener('abort', listener);
    listening.delete(signal);
  };
}

function listen(signal: AbortSignal): Listening {
  const reactions = new Set<() => void>();
  const listener = () => {
    for (const react of reactions) react();
  };
  signal.addEventListener('abort', listener);
  listening.set(signal, { reactions, listener });
  return { reactions, listener };
}
