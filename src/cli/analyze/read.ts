/** Reads files, folders and standard input into a finished analysis. */

import { Analysis } from '../../analysis/analysis.js';
import { sumOf } from '../../analysis/lists.js';
import { counted } from '../../conventions/format.js';
import { UsageError } from '../../conventions/usage-error.js';
import { DecodeError } from '../../traces/batch.js';
import { TraceReader } from '../../traces/files/trace-reader.js';
import { NotTraces } from '../../traces/formats/documents.js';
import type { Span } from '../../traces/span.js';
import { unreadable } from '../files.js';
import { inert } from '../messages.js';
import { listInputs } from './inputs.js';
import { ProgressBar } from './progress-bar.js';

interface ReadPaths {
  /** How many files contained traces. */
  files: number;
  /** Span records, as the files have them. */
  spans: number;
  /** Exports of metrics or logs. */
  skippedRecords: number;
  warnings: string[];
}

export async function analyzePaths(
  paths: string[],
  explain = false,
): Promise<ReadPaths & { analysis: Analysis }> {
  const analysis = new Analysis({ explain, offline: true });
  const read = await readPaths(paths, (spans) => analysis.ingest(spans, 0));
  analysis.finish();
  return { ...read, analysis };
}

/** Throws a UsageError that names the file, the place and the cause. */
export async function readPaths(
  paths: string[],
  emit: (spans: Span[], receivedAtMs?: number) => void,
): Promise<ReadPaths> {
  const inputs = await listInputs(paths);
  const reader = new TraceReader(emit);
  const result: ReadPaths = { files: 0, spans: 0, skippedRecords: 0, warnings: [] };
  const skippedFiles: string[] = [];
  const progress = new ProgressBar(sumOf(inputs, ({ bytes }) => bytes));
  try {
    for (const input of inputs) {
      const stream = input.open();
      try {
        const { spans, otherSignals, warning } = await reader.read(progress.watch(stream));
        result.files++;
        result.spans += spans;
        result.skippedRecords += otherSignals;
        if (warning) result.warnings.push(`${input.name}: ${warning}`);
      } catch (error) {
        if (error instanceof NotTraces && input.foundInFolder)
          skippedFiles.push(`${input.name} (${error.message})`);
        else if (error instanceof DecodeError) throw new UsageError(`${input.name}: ${inert(error.message)}`);
        else throw unreadable(input.name, error);
      } finally {
        stream.destroy();
      }
    }
    reader.finish();
  } finally {
    progress.clear();
  }

  const skipped = `skipped ${counted(skippedFiles.length, 'file')}: ${skippedFiles.slice(0, 3).join(', ')}${skippedFiles.length > 3 ? ', …' : ''}`;
  if (result.files === 0)
    throw new UsageError(
      `${paths.join(', ')}: no traces here${skippedFiles.length > 0 ? `; ${skipped}` : ': it is empty'}`,
    );
  if (skippedFiles.length > 0) result.warnings.push(skipped);
  if (result.skippedRecords > 0)
    result.warnings.push(`skipped ${counted(result.skippedRecords, 'record')} of metrics or logs`);
  return result;
}
