import { type Command, Option } from 'commander';
import { LOG_LEVELS } from '../collector/log.js';
import type { CollectFlags } from './collect/flags.js';
import { notBlank, oneOf, parsePort } from './flags.js';
import { examples } from './help.js';

// An empty host would mean every interface.
const host = notBlank('Give an address, such as 127.0.0.1 or 0.0.0.0.', (text) =>
  text.replace(/^\[(.*)\]$/, '$1'),
);
const folder = notBlank('Give a folder, or use --in-memory.');
const portOrOff = (text: string) => (text.toLowerCase() === 'off' ? 'off' : parsePort(text));
const appended = (value: string, earlier: string[] = []) => [...earlier, value];

export function addCollect(program: Command): void {
  program
    .command('collect')
    .summary('receive traces, detect retry storms, alert, and serve the live page')
    .description(
      'Receive OTLP traces, detect retry storms, alert, and serve the live page.\n\nSet STORMGAUGE_INGEST_TOKEN to require a bearer token from senders of spans, and STORMGAUGE_READ_TOKEN to require one for the page, the API and /metrics.\n\nIt exits 2 if it cannot start.',
    )
    .option(
      '--host <address>',
      'address to listen on; beyond loopback it needs both tokens',
      host,
      '127.0.0.1',
    )
    .option('--port <port>', 'port for OTLP/HTTP, the page, the API and /metrics', parsePort, 4318)
    .option('--grpc-port <port>', 'port for OTLP/gRPC, or "off" (default: 4317 if it is free)', portOrOff)
    .option('--data <dir>', "keep the database here (default: under the platform's folder for state)", folder)
    .addOption(
      new Option('--in-memory', 'write nothing to disk, and forget everything at a restart').conflicts(
        'data',
      ),
    )
    .option('--webhook <url>', 'post alerts to this URL; may be repeated', appended)
    .option('--alertmanager <url>', 'send alerts to this Alertmanager; may be repeated', appended)
    .option('--config <file>', 'YAML or JSON: receivers, thresholds and limits')
    .option('--tls-cert <file>', 'serve both ports over TLS, with this PEM certificate')
    .option('--tls-key <file>', "the certificate's PEM key")
    .option('--allow-unauthenticated', 'listen beyond loopback although a token is not set')
    .option('--log-format <format>', 'text or json (default: text on a terminal)', oneOf(['text', 'json']))
    .option(
      '--log-level <level>',
      `the least that is logged: ${LOG_LEVELS.join(', ')}`,
      oneOf(LOG_LEVELS),
      'info',
    )
    .option('--test-alert', 'send a test alert to each receiver and exit; 1 if any fails')
    .addHelpText(
      'after',
      examples(
        'stormgauge collect --webhook http://localhost:8080/hook',
        'stormgauge collect --config collector.yml --test-alert',
      ),
    )
    .action(async (flags: CollectFlags) => (await import('./collect/run.js')).collect(flags));
}
