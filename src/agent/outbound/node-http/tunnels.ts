// A proxy agent makes a CONNECT request of its own to get a socket. That is part of the call which needs the
// socket, and counting it too would double the target's attempts.

const MOST_TARGETS = 1000;

let depth = 0;
/** A pool also opens tunnels later, for requests that have waited, when nothing shows whose they are. */
const targets = new Set<string>();

/** Calls an agent's `addRequest`. */
export function findingSocket<Args extends unknown[]>(
  add: (...args: Args) => void,
  agent: object,
  args: Args,
): void {
  depth++;
  try {
    add.apply(agent, args);
  } finally {
    depth--;
  }
}

export function isAgentsTunnel(target: string): boolean {
  if (depth > 0 && targets.size < MOST_TARGETS) targets.add(target);
  return depth > 0 || targets.has(target);
}
