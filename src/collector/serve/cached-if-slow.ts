/** Answers that take less than this are always fresh. */
const CHEAP_MS = 50;
const REUSE_FACTOR = 20;

/** Caches a slow answer for 20 times as long as it took to compute, so that polling it costs at most 5% of the CPU. */
export function cachedIfSlow<T>(compute: () => T, nowMs = () => performance.now()): () => T {
  let kept: { answer: T; untilMs: number } | undefined;
  return () => {
    const beganMs = nowMs();
    if (kept && beganMs < kept.untilMs) return kept.answer;
    const answer = compute();
    const tookMs = nowMs() - beganMs;
    kept = tookMs < CHEAP_MS ? undefined : { answer, untilMs: beganMs + tookMs * REUSE_FACTOR };
    return answer;
  };
}
