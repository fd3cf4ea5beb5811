// The request headers in which client SDKs number their attempts. Each reader counts from 1.
export const SDK_MARKERS: readonly (readonly [name: string, read: (value: string) => number])[] = [
  ['amz-sdk-request', (value) => Number(/\battempt=(\d+)/.exec(value)?.[1])],
  ['x-stainless-retry-count', (value) => Number(value) + 1],
];
