/** Preloaded into each measured server, where it answers the benchmark's questions about that process. */
const { monitorEventLoopDelay } = require('node:perf_hooks');

const delays = monitorEventLoopDelay({ resolution: 1 });

const ANSWERS = {
  cpuSeconds() {
    const { user, system } = process.cpuUsage();
    return (user + system) / 1e6;
  },
  liveBytes() {
    // Buffers are freed one collection after their owners.
    globalThis.gc();
    globalThis.gc();
    const { heapUsed, external } = process.memoryUsage();
    return heapUsed + external;
  },
  residentBytes: () => process.memoryUsage.rss(),
  peakResidentBytes: () => process.resourceUsage().maxRSS * 1024,
  watchStalls: () => delays.enable(),
  stalls: () => ({ p999Ms: delays.percentile(99.9) / 1e6, maxMs: delays.max / 1e6 }),
};

process.on('message', (question) => process.send({ answer: ANSWERS[question]() }));
process.on('disconnect', () => process.exit());
