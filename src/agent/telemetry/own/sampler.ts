// Which traces the agent's own tracer records, and which flag it passes on.
import { warnOnce } from '../../warn.js';
import { collectorUrl, otelVariablesAreTheirs } from '../host.js';
import { chosenBy } from '../variables.js';
import { hexValueOf, type LocalTrace, SAMPLED } from './span.js';

function ratioIn(variable: string): number {
  const written = process.env[variable]?.trim();
  const ratio = Number(written || 1);
  if (ratio >= 0 && ratio <= 1) return ratio;
  warnOnce(variable, `${variable} is "${written}"; use a number from 0 to 1. Every trace is kept.`);
  return 1;
}

/**
 * The rule of OpenTelemetry's Node SDK, so that services which sample at one ratio keep the same traces: the id's four
 * 32-bit words, XORed, must be below ratio × 0xffffffff. They are compared digit by digit, since the first mostly decides.
 */
function isWithin(ratio: number, traceId: string): boolean {
  if (ratio === 1) return true;
  const bound = Math.floor(ratio * 0xffffffff);
  for (let digit = 0; digit < 8; digit++) {
    let folded = 0;
    for (let at = digit; at < 32; at += 8) folded ^= hexValueOf(traceId.charCodeAt(at));
    const boundDigit = (bound >>> (28 - 4 * digit)) & 0xf;
    if (folded !== boundDigit) return folded < boundDigit;
  }
  return false;
}

const RATIOS = {
  always_on: () => 1,
  always_off: () => 0,
  traceidratio: () => ratioIn('OTEL_TRACES_SAMPLER_ARG'),
};
const SAMPLERS = Object.fromEntries(
  Object.entries(RATIOS).flatMap(([name, ratio]) => [
    [name, { ratio, followsParent: false }],
    [`parentbased_${name}`, { ratio, followsParent: true }],
  ]),
);

export function samplerFromEnvironment(): (trace: LocalTrace) => void {
  const [named] = (!otelVariablesAreTheirs() && chosenBy('OTEL_TRACES_SAMPLER', SAMPLERS)) || [];
  const [ratio, followsParent] = [named?.ratio() ?? 1, named?.followsParent ?? true];
  const collectorRatio = ratioIn('STORMGAUGE_SAMPLE_RATIO');
  return (trace) => {
    const callersFlags = trace.carried.parent?.traceFlags;
    if (collectorUrl && (!named || otelVariablesAreTheirs())) {
      // The caller's flag is some other tracer's decision. It is passed on for that tracer, and does not bind us.
      trace.isRecorded = isWithin(collectorRatio, trace.id);
      trace.flags = callersFlags ?? (trace.isRecorded ? SAMPLED : 0);
    } else {
      trace.isRecorded =
        followsParent && callersFlags !== undefined
          ? (callersFlags & SAMPLED) > 0
          : isWithin(ratio, trace.id);
      trace.flags = trace.isRecorded ? SAMPLED : 0;
    }
  };
}
