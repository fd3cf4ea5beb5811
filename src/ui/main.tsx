import { options, render } from 'preact';
import { App } from './app.js';

// A live update may reorder rows, and a browser drops the focus of an element that is moved.
options.debounceRendering = (update) =>
  queueMicrotask(() => {
    const focused = document.activeElement;
    update();
    const canFocus = focused instanceof HTMLElement || focused instanceof SVGElement;
    if (canFocus && document.activeElement === document.body) focused.focus({ preventScroll: true });
  });

// The map measures its labels, so the font comes first. Without it, the system's font will do.
await document.fonts.load('1em Inter').catch(() => undefined);
render(<App />, document.body);
