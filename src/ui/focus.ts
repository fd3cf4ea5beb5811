/**
 * Runs a redraw without losing the reader's place. A browser drops the focus of an element that is moved,
 * as when rows are reordered, or removed, as Undo is once pressed. It then goes to what was around it.
 */
export function keepingFocus(redraw: () => void): void {
  const focused = document.activeElement;
  const candidates = [focused, focused?.closest('section'), focused?.closest('main')];
  redraw();
  if (focused === document.body || document.activeElement !== document.body) return;
  const heir = candidates.find((element) => element?.isConnected);
  if (!(heir instanceof HTMLElement || heir instanceof SVGElement)) return;
  if (heir !== focused) heir.tabIndex = -1;
  heir.focus({ preventScroll: true });
}
