// The components that need a keyboard or a screen. They can be made and subclassed, take no input and start no timer.

import { Container, Text } from "./pi-tui-components.ts";

export class Inert extends Container {
  focused = false;
  handleInput(_data: string): void {}
  dispose(): void {}
}

export class Input extends Inert {
  #value = "";

  getValue(): string {
    return this.#value;
  }

  setValue(value: string): void {
    this.#value = value;
  }
}

export class Editor extends Inert {
  #text = "";
  borderColor = (text: string): string => text;

  constructor(protected tui?: unknown) {
    super();
  }

  getText(): string {
    return this.#text;
  }

  getExpandedText(): string {
    return this.#text;
  }

  getLines(): string[] {
    return this.#text.split("\n");
  }

  setText(text: string): void {
    this.#text = text;
  }

  isShowingAutocomplete(): boolean {
    return false;
  }

  addToHistory(): void {}
  setAutocompleteProvider(): void {}
  setPaddingX(): void {}
}

export class SelectList extends Inert {
  getSelectedItem(): null {
    return null;
  }

  setFilter(): void {}
  setSelectedIndex(): void {}
}

export class SettingsList extends Inert {
  updateValue(): void {}
}

export class Loader extends Inert {
  start(): void {}
  stop(): void {}
  setMessage(): void {}
  setIndicator(): void {}
}

export class CancellableLoader extends Loader {
  readonly signal = new AbortController().signal;
  readonly aborted = false;
}

/** Shows a line of text in the picture's place. */
export class Image extends Text {
  constructor(_data: string, mimeType: string) {
    super(`[Image: ${mimeType}]`, 0, 0);
  }
}
