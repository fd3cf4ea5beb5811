// Cluster workers and worker threads send their samples to the process that serves the metrics port.
import { BroadcastChannel, isMainThread, threadId } from 'node:worker_threads';
import { contain } from '../faults.js';
import { noteActivity, onNextActivity } from './activity.js';
import type { Sample } from './sample.js';
import { isGauge, localSamples, mergeSamples } from './samples.js';

/** Node keeps a message whose `cmd` starts with NODE_ from the application's `message` listeners. */
const COMMAND = 'NODE_STORMGAUGE';
const SOON_MS = 100;
/** A gauge can change with no activity, as when a breaker half opens, so an idle peer reports this often too. */
const REFRESH_MS = 5000;
const SILENT_FOR_MS = 3 * REFRESH_MS;
/** A silent peer may only be busy, so it is taken for gone only when there are this many. */
const MOST_PEERS = 256;

interface Report {
  readonly cmd: typeof COMMAND;
  readonly peer: string;
  readonly samples: Sample[];
}

const peers = new Map<string, { samples: Sample[]; reportedAtMs: number }>();
/** The counts of peers that have gone, without which the totals would fall. */
let retired: Sample[] = [];
let hasWorkers = false;

export function allSamples(): Sample[] {
  if (peers.size === 0 && retired.length === 0) return localSamples();
  const nowMs = performance.now();
  const reported = [...peers.values()].flatMap(({ samples, reportedAtMs }) =>
    nowMs - reportedAtMs > SILENT_FOR_MS ? samples.filter((sample) => !isGauge(sample)) : samples,
  );
  return mergeSamples([...localSamples(), ...retired, ...reported]);
}

/** Resolves once peers have had time to report what they did before now. */
export async function peersHaveReported(): Promise<void> {
  if (peers.size > 0 || hasWorkers) await new Promise((resolve) => setTimeout(resolve, SOON_MS * 2).unref());
}

function retire(peer: string): void {
  retired = mergeSamples([...retired, ...(peers.get(peer)?.samples ?? []).filter((each) => !isGauge(each))]);
  peers.delete(peer);
}

function receive(message: unknown): void {
  const report = message as Report | undefined;
  if (report?.cmd !== COMMAND) return;
  contain('peers', () => {
    const nowMs = performance.now();
    peers.set(report.peer, { samples: report.samples, reportedAtMs: nowMs });
    for (const [peer, { reportedAtMs }] of peers)
      if (peers.size > MOST_PEERS && nowMs - reportedAtMs > SILENT_FOR_MS) retire(peer);
    noteActivity();
  });
}

function reportWith(send: (report: Report) => void): void {
  const peer = `${process.pid}/${threadId}`;
  const report = () => contain('peers', () => send({ cmd: COMMAND, peer, samples: allSamples() }));
  const reportAfterActivity = () =>
    onNextActivity(() =>
      setTimeout(() => {
        reportAfterActivity();
        report();
      }, SOON_MS).unref(),
    );
  reportAfterActivity();
  onNextActivity(() => {
    setInterval(report, REFRESH_MS).unref();
    process.once('exit', report);
  });
}

/** Joins this thread to the others of its service, and tells whether it is the one to serve their metrics. */
export function joinPeers(): 'serves' | 'reports' {
  const threads = new BroadcastChannel(COMMAND);
  if (!isMainThread) {
    // A channel that nobody reads would still queue what the other threads send.
    threads.onmessage = () => {};
    threads.unref();
    reportWith((report) => threads.postMessage(report));
    return 'reports';
  }
  threads.onmessage = (event) => receive((event as { data?: unknown }).data);
  threads.unref();
  process.once('worker', () => {
    hasWorkers = true;
  });

  const cluster = require('node:cluster') as typeof import('node:cluster').default;
  if (cluster.isWorker) {
    reportWith((report) => process.connected && process.send?.(report, undefined, undefined, () => {}));
    return 'reports';
  }
  cluster.on('fork', (worker) => {
    hasWorkers = true;
    worker.process.on('internalMessage', receive);
  });
  return 'serves';
}
