/** Structured logs: one JSON object a line in a pipe, and the same facts as a sentence on a terminal. */
import { writeSync } from 'node:fs';
import { createColors } from 'picocolors';

export const LOG_LEVELS = ['info', 'warn', 'error'] as const;
export type LogLevel = (typeof LOG_LEVELS)[number];
export type LogFormat = 'json' | 'text';
export type Log = Record<LogLevel, (fields: object, message: string) => void>;

export const SILENT: Log = { info() {}, warn() {}, error() {} };

const CONTROL_CHARACTERS = /[\p{Cc}\p{Bidi_Control}]/gu;

export function createLog(format: LogFormat, least: LogLevel, write = writeOrDrop): Log {
  const render = format === 'json' ? asJson : asText;
  const at = (level: LogLevel): Log[LogLevel] =>
    LOG_LEVELS.indexOf(level) < LOG_LEVELS.indexOf(least)
      ? SILENT[level]
      : (fields, message) => write(`${render(level, fields, message)}\n`);
  return { info: at('info'), warn: at('warn'), error: at('error') };
}

/** Lets each message through once a minute, so that a flood of bad requests is no flood of logs. */
export function sparingly(log: Log): Log {
  const quietUntilMs = new Map<string, number>();
  const at = (level: LogLevel) => (fields: object, message: string) => {
    const nowMs = performance.now();
    if (nowMs < (quietUntilMs.get(message) ?? 0)) return;
    quietUntilMs.set(message, nowMs + 60_000);
    log[level](fields, message);
  };
  return { info: at('info'), warn: at('warn'), error: at('error') };
}

function asJson(level: LogLevel, fields: object, msg: string): string {
  return printable(JSON.stringify({ level, time: new Date().toISOString(), ...fields, msg }));
}

function asText(level: LogLevel, fields: object, message: string): string {
  const colors = createColors(Boolean(process.stdout.isTTY) && !process.env.NO_COLOR);
  const paint = { info: colors.green, warn: colors.yellow, error: colors.red }[level];
  const details = Object.entries(fields)
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([key, value]) => {
      const bare = typeof value === 'string' && /^\S+$/.test(value);
      return ` ${colors.dim(`${key}=`)}${printable(bare ? value : JSON.stringify(value))}`;
    });
  const time = new Date().toTimeString().slice(0, 8);
  return `${colors.dim(time)} ${paint(level.padEnd(5))} ${printable(message)}${details.join('')}`;
}

function printable(text: string): string {
  return text.replace(
    CONTROL_CHARACTERS,
    (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** `process.stdout` would end the process over a full disk or a closed pipe, and alerts matter more than logs. */
function writeOrDrop(line: string): void {
  try {
    writeSync(1, line);
  } catch {}
}
