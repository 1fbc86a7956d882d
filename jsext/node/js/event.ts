export class Event {
  readonly type: string;
  readonly cancelable: boolean;
  target: unknown = null;
  currentTarget: unknown = null;
  defaultPrevented = false;
  /** Set once no further listener may run. */
  cancelBubble = false;

  constructor(type: string, options?: { cancelable?: boolean }) {
    this.type = String(type);
    this.cancelable = Boolean(options?.cancelable);
  }

  preventDefault(): void {
    this.defaultPrevented = this.cancelable;
  }

  /** Events do not travel between targets here, so there is nothing to stop. */
  stopPropagation(): void {}

  stopImmediatePropagation(): void {
    this.cancelBubble = true;
  }
}
