// The variables that most often explain an agent that shows nothing.
import { MODES, type Mode } from '../../agent/config/settings.js';
import { formatShare } from '../../conventions/format.js';
import { variable } from '../variable.js';
import { type Check, fail, ok, warn } from './check.js';

const written = (name: string) => variable(name)?.toLowerCase();

export function modeFromEnvironment(): Mode {
  return MODES.find((mode) => mode === written('STORMGAUGE_MODE')) ?? 'observe';
}

export const areMetricsOff = () => written('STORMGAUGE_METRICS_PORT') === 'off';

export function isTracingOff(): boolean {
  if (written('OTEL_SDK_DISABLED') === 'true') return true;
  return written('OTEL_TRACES_EXPORTER') === 'none' && !variable('STORMGAUGE_COLLECTOR_URL');
}

/** The variable that decides how many traces the collector gets, and the share that it keeps. */
function sampling(): [variable: string, share: number] {
  const sampler = written('OTEL_TRACES_SAMPLER');
  if (!sampler && variable('STORMGAUGE_COLLECTOR_URL'))
    return ['STORMGAUGE_SAMPLE_RATIO', Number(variable('STORMGAUGE_SAMPLE_RATIO') ?? 1)];
  const ratio = sampler?.endsWith('traceidratio') ? Number(variable('OTEL_TRACES_SAMPLER_ARG') ?? 1) : 1;
  return ['OTEL_TRACES_SAMPLER', sampler?.endsWith('always_off') ? 0 : ratio];
}

export function checkEnvironment(): Check[] {
  const mode = written('STORMGAUGE_MODE');
  const [sampler, share] = sampling();
  const checks = [
    mode === 'off' && warn('STORMGAUGE_MODE is off, so the agent does not load. Set it to observe.'),
    mode !== undefined &&
      mode !== modeFromEnvironment() &&
      fail(`STORMGAUGE_MODE is "${mode}", which the agent takes for observe. Use off, observe or protect.`),
    isTracingOff() &&
      warn(
        'OTEL_SDK_DISABLED or OTEL_TRACES_EXPORTER turns tracing off, so the collector gets nothing. Metrics still work.',
      ),
    share < 1 &&
      warn(
        `${sampler} keeps ${formatShare(share)} of traces, and the collector sees only those. Metrics count every call.`,
      ),
    areMetricsOff() &&
      warn(
        'STORMGAUGE_METRICS_PORT is off, so there are no metrics to scrape and the agent cannot be asked. Set it to a port.',
      ),
  ].filter((check) => check !== false);
  return checks.length > 0 ? checks : [ok('No variable here silences the agent.')];
}
