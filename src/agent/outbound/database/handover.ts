// A pool's `query` asks the pool for a connection and then calls that connection's `query`. The three are one call, but
// no argument can say so. So each hook leaves a value here for the next, which the driver calls before it returns.

export class Handover<Value> {
  private value: Value | undefined;

  /** Calls `method` with `value` left for the first hook that takes it. */
  during(
    value: Value | undefined,
    method: (...args: never[]) => unknown,
    self: unknown,
    args: unknown[],
  ): unknown {
    this.value = value;
    try {
      return Reflect.apply(method, self, args);
    } finally {
      this.value = undefined;
    }
  }

  take(): Value | undefined {
    const { value } = this;
    this.value = undefined;
    return value;
  }
}
