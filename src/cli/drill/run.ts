/** The `drill` command: checks everything that can be checked first, then runs, prints and sets the exit code. */
import { once } from 'node:events';
import { basename } from 'node:path';
import { UsageError } from '../../conventions/usage-error.js';
import type { ProxyAttempt } from '../../drill/proxy/attempt.js';
import { startProxy } from '../../drill/proxy/proxy.js';
import { parseDrill, remoteAddresses } from '../../drill/rehearsal/drill-file.js';
import { nameDependency } from '../../drill/rehearsal/name-dependency.js';
import { renderDrillReport } from '../../drill/rehearsal/report.js';
import { summarise } from '../../drill/rehearsal/result.js';
import { runDrill } from '../../drill/rehearsal/run-drill.js';
import { receiveTraces } from '../../drill/rehearsal/traces.js';
import { readSettingsFile, reportWriter } from '../files.js';
import { INTERRUPTED, interruptSignal } from '../interrupt.js';
import { printJson, Screen } from '../screen.js';
import { printSummary, progressPrinter } from './print.js';

const EXIT_CODES = { passed: 0, measured: 0, failed: 1, interrupted: INTERRUPTED };

export interface DrillFlags {
  json?: true;
  html?: string;
  seed: number;
  allowRemote?: true;
  keep?: true;
}

export async function drill(file: string, flags: DrillFlags): Promise<void> {
  const drill = readSettingsFile(file, parseDrill);
  const remote = remoteAddresses(drill);
  if (remote.length > 0 && !flags.allowRemote)
    throw new UsageError(
      `${file}: not on loopback: ${remote.join(', ')}. Nothing was sent. A drill sends real load and breaks real calls: if these systems are yours to test, add --allow-remote.`,
    );
  const writeReport = flags.html === undefined ? undefined : reportWriter(flags.html, [file]);

  const progress = new Screen(process.stderr);
  const signal = interruptSignal();
  const attempts: ProxyAttempt[] = [];
  let isRecording = true;
  const proxy = await startProxy(
    drill.proxy,
    flags.seed,
    (attempt) => isRecording && attempts.push(attempt),
  ).catch(cannotListen('proxy.listen'));
  let traces: Awaited<ReturnType<typeof receiveTraces>> | undefined;
  try {
    progress.say(`Proxy on ${proxy.address}, forwarding to ${drill.proxy.upstream.host}.`);
    traces = drill.traces && (await receiveTraces(drill.traces.listen).catch(cannotListen('traces.listen')));
    if (traces) progress.say(`Taking traces at ${traces.url}.`);
    const recording = await runDrill(drill, {
      proxy,
      attempts,
      seed: flags.seed,
      signal,
      onNote: (text) => progress.say(text),
      onSecond: progressPrinter(progress),
    });
    isRecording = false;
    process.exitCode = INTERRUPTED;
    if (!recording) return;

    const seen = await traces?.read(signal);
    const named = seen && nameDependency(seen, new URL(`tcp://${proxy.address}`), drill.proxy.upstream.host);
    const result = summarise(drill.name ?? basename(file), drill, recording, named ?? null);
    process.exitCode = EXIT_CODES[result.verdict];
    progress.line();
    if (flags.json) printJson(result);
    else printSummary(new Screen(process.stdout), result);
    writeReport?.(renderDrillReport(result));
    if (flags.keep) {
      progress.say(`Still forwarding ${proxy.address}, with no faults. Press Ctrl-C to stop.`);
      await once(interruptSignal(), 'abort');
    }
  } finally {
    await Promise.all([proxy.close(), traces?.close()]);
  }
}

function cannotListen(key: string) {
  return (error: Error): never => {
    throw new UsageError(`${key}: choose a free port on this machine. ${error.message}`);
  };
}
