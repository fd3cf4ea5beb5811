/**
 * What a site does with one URL while all is well, over all traces. A trace in which every request fails
 * cannot show that the code would have sent them anyway.
 */

const MIN_SERIES = 5;
const USUALLY = 0.8;

export class Routine {
  /** The range of the gaps that followed a success. */
  shortestGapMs = Infinity;
  longestGapMs = 0;
  private singles = 0;
  private series = 0;
  private longestSeries = 0;
  private appearances = 0;

  /** A request succeeded, and was not sent again. */
  noteSingle(): void {
    this.singles++;
  }

  /** One request was sent this many times, and succeeded each time. */
  noteSeries(length: number, gaps: { shortestGapMs: number; longestGapMs: number }): void {
    this.series++;
    this.longestSeries = Math.max(this.longestSeries, length);
    this.shortestGapMs = Math.min(this.shortestGapMs, gaps.shortestGapMs);
    this.longestGapMs = Math.max(this.longestGapMs, gaps.longestGapMs);
  }

  /** Something that was asked for again and again was found in the end. */
  noteAppearance(): void {
    this.appearances++;
  }

  /** Whether sending a request this many times is nothing unusual. */
  includes(length: number): boolean {
    const { series, singles } = this;
    return series >= MIN_SERIES && series >= USUALLY * (series + singles) && length <= this.longestSeries;
  }

  /** Whether it polls for things that do not exist yet. */
  get awaits(): boolean {
    return this.appearances >= MIN_SERIES;
  }
}
