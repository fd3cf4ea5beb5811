import type { LogFormat, LogLevel } from '../../collector/log.js';

export interface CollectFlags {
  host: string;
  port: number;
  grpcPort?: number | 'off';
  data?: string;
  inMemory?: true;
  webhook?: string[];
  alertmanager?: string[];
  config?: string;
  tlsCert?: string;
  tlsKey?: string;
  allowUnauthenticated?: true;
  logFormat?: LogFormat;
  logLevel: LogLevel;
  testAlert?: true;
}
