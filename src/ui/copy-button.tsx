import { useRef, useState } from 'preact/hooks';

const CONFIRM_MS = 2500;

/**
 * Browsers deny the clipboard to pages on plain HTTP, as a collector's often is. The text then opens in a dialog,
 * selected.
 */
export function CopyButton({ label, text }: { label: string; text: () => string }) {
  const [copied, setCopied] = useState(false);
  const dialog = useRef<HTMLDialogElement>(null);
  const area = useRef<HTMLTextAreaElement>(null);

  async function copy() {
    try {
      await navigator.clipboard.writeText(text());
      setCopied(true);
      setTimeout(() => setCopied(false), CONFIRM_MS);
    } catch {
      if (!area.current) return;
      area.current.value = text();
      dialog.current?.showModal();
      area.current.select();
    }
  }

  return (
    <>
      <button type="button" class="copy" onClick={copy} aria-live="polite">
        {copied ? 'Copied' : label}
      </button>
      <dialog ref={dialog} aria-label={label}>
        <form class="stack" method="dialog">
          <p>This browser keeps the clipboard from the page. The text is selected: copy it yourself.</p>
          <textarea ref={area} readOnly rows={16} aria-label="Text to copy" />
          <div class="actions">
            <button type="submit">Close</button>
          </div>
        </form>
      </dialog>
    </>
  );
}
