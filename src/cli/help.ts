/** How every command's --help is laid out. */
import { Help, type HelpConfiguration } from 'commander';

/** With less room than this beside an option, its description goes under it. */
const MIN_DESCRIPTION_WIDTH = 36;

export const HELP_LAYOUT: HelpConfiguration = {
  minWidthToWrap: 10,
  formatItem(term, termWidth, description, help) {
    const width = help.helpWidth ?? 80;
    if (width - termWidth - 4 >= MIN_DESCRIPTION_WIDTH)
      return Help.prototype.formatItem.call(help, term, termWidth, description, help);
    return `  ${term}\n${help.boxWrap(description, width - 6).replace(/^/gm, '      ')}`;
  },
};

/** Examples are never wrapped, so that they can be pasted. */
export function examples(...lines: string[]): string {
  return ['\nExamples:', ...lines.map((line) => line && `  ${line}`)].join('\n');
}
