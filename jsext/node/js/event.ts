type EventInit = { bubbles?: boolean; cancelable?: boolean };

export class Event {
  readonly type: string;
  readonly bubbles: boolean;
  readonly cancelable: boolean;
  target: unknown = null;
  currentTarget: unknown = null;
  defaultPrevented = false;
  /** Set once no further listener may run. */
  cancelBubble = false;

  constructor(type: string, options?: EventInit) {
    this.type = String(type);
    this.bubbles = Boolean(options?.bubbles);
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

export class CustomEvent<Detail = unknown> extends Event {
  readonly detail: Detail | null;

  constructor(type: string, options?: EventInit & { detail?: Detail }) {
    super(type, options);
    this.detail = options?.detail ?? null;
  }
}

/** Packages name it as they load, to recognise ports. Nothing here makes one. */
export class MessagePort {
  constructor() {
    throw Object.assign(new TypeError("Illegal constructor"), { code: "ERR_CONSTRUCT_CALL_INVALID" });
  }
}
