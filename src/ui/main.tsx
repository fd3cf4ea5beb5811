import { options, render } from 'preact';
import { refresh } from './api/polling.js';
import { App } from './app.js';
import { takeTokenFromLink } from './control/operator.js';
import { keepingFocus } from './focus.js';

options.debounceRendering = (redraw) => queueMicrotask(() => keepingFocus(redraw));

takeTokenFromLink();
addEventListener('hashchange', takeTokenFromLink);

// A hidden tab asks less often.
document.addEventListener('visibilitychange', refresh);

// The map measures its labels, so the font comes first. Without it, the system's font will do.
await document.fonts.load('1em Inter').catch(() => undefined);
render(<App />, document.body);
