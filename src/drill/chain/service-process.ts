/** The parent's handle on one service process. */
import { type ChildProcess, fork } from 'node:child_process';
import { join } from 'node:path';
import { DIST } from '../dist-folder.js';
import type { Reply, ServiceCommand, ServiceRole } from './messages.js';

export interface ServiceSetUp {
  role: ServiceRole;
  /** Flags for Node. */
  execArgv: string[];
  /** All its variables. Nothing is inherited, so the user's own settings cannot reach it. */
  env: NodeJS.ProcessEnv;
}

export class ServiceProcess {
  /** When each request arrived. It is brought up to date by the reply to each command. */
  readonly arrivalsMs: number[] = [];
  /** Resolves once the service listens. */
  readonly ready: Promise<void>;
  url = '';
  /** The last 4,000 characters of the process's standard error. */
  stderr = '';
  readonly #child: ChildProcess;
  readonly #exited: Promise<Error>;
  readonly #awaitingReply: (() => void)[] = [];

  constructor(name: string, { role, execArgv, env }: ServiceSetUp) {
    this.#child = fork(join(DIST, 'drill/chain/service.js'), [JSON.stringify(role)], {
      execArgv,
      env,
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    this.#child.stderr?.on('data', (text) => {
      this.stderr = (this.stderr + text).slice(-4000);
    });
    this.#child.on('message', ({ port, arrivalsMs }: Reply) => {
      this.url = `http://127.0.0.1:${port}`;
      for (const atMs of arrivalsMs) this.arrivalsMs.push(atMs);
      this.#awaitingReply.shift()?.();
    });
    this.#exited = new Promise((resolve) => {
      this.#child.on('error', resolve).on('close', (code, signal) => {
        resolve(new Error(`The ${name} process ended (${signal ?? `exit ${code}`}). ${this.stderr}`.trim()));
      });
    });
    this.ready = this.#reply();
  }

  /** Resolves once the process has carried it out. */
  order(command: ServiceCommand): Promise<void> {
    this.#child.send(command, () => {});
    return this.#reply();
  }

  async stop(): Promise<void> {
    this.#child.kill('SIGKILL');
    await this.#exited;
  }

  #reply(): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#awaitingReply.push(resolve);
      void this.#exited.then(reject);
    });
  }
}
