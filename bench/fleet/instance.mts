/** What an agent does for control, without the process around it: the real session, leases and checks. */
import { Leases } from '../../dist/agent/control/leases.js';
import { OpampSession } from '../../dist/agent/control/session.js';
import type { AgentMode } from '../../dist/conventions/control/documents.js';
import type { AgentToServer, ServerToAgent } from '../../dist/conventions/control/opamp.js';

const clocks = (nowMs: number) => ({ monotonicMs: nowMs, wallMs: nowMs });

export class Instance {
  readonly #leases: Leases;
  readonly #session: OpampSession;

  constructor(
    readonly service: string,
    readonly mode: AgentMode,
    readonly dependencies: string[],
    random = Math.random,
  ) {
    this.#leases = new Leases(random);
    this.#session = new OpampSession(this.#leases);
  }

  receive(message: ServerToAgent, nowMs: number): void {
    this.#session.receive(message, clocks(nowMs));
  }

  overrides(nowMs: number) {
    return this.#leases.overrides((name) => [name], clocks(nowMs));
  }

  recovery(succeededAtMs: number, nowMs: number): AgentToServer | undefined {
    return this.#session.recovery(() => succeededAtMs, clocks(nowMs));
  }

  next(nowMs: number): AgentToServer | undefined {
    const { service, mode } = this;
    const overrides = this.overrides(nowMs);
    const dependencies = this.dependencies.map((name) => ({
      name,
      mode,
      configuredMode: mode,
      retriesStopped: !!overrides.get(name)?.stopRetries,
    }));
    const orders = this.#leases.inForce(clocks(nowMs)).map(({ id }) => id);
    return this.#session.next({ 'service.name': service }, { mode, dependencies, faults: [], orders }, nowMs);
  }
}
