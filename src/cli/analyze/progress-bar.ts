/** A progress bar on standard error, drawn only on a terminal and only once reading takes a while. */
const REDRAW_MS = 150;
const CLEAR_LINE = '\r\x1b[K';

export class ProgressBar {
  private readBytes = 0;
  private nextDrawMs = performance.now() + REDRAW_MS;
  private drawn = false;

  /** `totalBytes` is NaN when some input is a pipe. */
  constructor(private readonly totalBytes: number) {}

  async *watch(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    for await (const chunk of chunks) {
      yield chunk;
      this.readBytes += chunk.length;
      if (process.stderr.isTTY && performance.now() >= this.nextDrawMs) this.draw();
    }
  }

  clear(): void {
    if (this.drawn) process.stderr.write(CLEAR_LINE);
    this.nextDrawMs = Number.POSITIVE_INFINITY;
  }

  private draw(): void {
    const columns = process.stderr.columns || 80;
    const share = Math.min(1, this.readBytes / this.totalBytes);
    const width = Math.max(0, Math.min(30, columns - 30));
    const bar = Number.isNaN(share)
      ? ''
      : `${'█'.repeat(share * width).padEnd(width, '░')} ${Math.floor(share * 100)}%  `;
    process.stderr.write(
      CLEAR_LINE + `Reading ${bar}${(this.readBytes / 1e6).toFixed(1)} MB`.slice(0, columns - 1),
    );
    this.drawn = true;
    this.nextDrawMs = performance.now() + REDRAW_MS;
  }
}
