/** A policy clock that moves only when told to, letting promises settle between timers. */
export function fakeClock() {
  const timers = new Set<{ atMs: number; fire: () => void }>();
  let nowMs = 0;
  const drain = () => new Promise((resolve) => setImmediate(resolve));
  return {
    timers,
    nowMs: () => nowMs,
    setTimer(delayMs, fire) {
      const timer = { atMs: nowMs + delayMs, fire };
      timers.add(timer);
      return timer;
    },
    clearTimer: (timer) => timers.delete(timer),
    async advance(spanMs) {
      const endMs = nowMs + spanMs;
      for (;;) {
        await drain();
        const [next] = [...timers].sort((a, b) => a.atMs - b.atMs);
        if (!next || next.atMs > endMs) break;
        timers.delete(next);
        nowMs = next.atMs;
        next.fire();
      }
      nowMs = endMs;
    },
  };
}
