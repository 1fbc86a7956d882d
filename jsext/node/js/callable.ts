// biome-ignore lint/suspicious/noExplicitAny: events and chunks are of whatever type their two ends agree on
export type Loose = any;

/**
 * Returns a constructor for a class's methods that also works without new, and as `Base.call(this)`,
 * which older packages rely on. The class must have no constructor or fields: init stands in for them.
 */
export function callable<T extends object, A extends unknown[]>(
  name: string,
  methods: { prototype: T },
  init: (self: T, ...args: A) => void,
): { new (...args: A): T; prototype: T } {
  const { prototype } = methods;
  function construct(this: T | undefined, ...args: A): T {
    // Only a module's namespace or the global object stands for "no this": mixins pass any other.
    const borrowed = typeof this === "object" && this !== null && this !== (globalThis as object) && !(name in this);
    const self = new.target || borrowed ? (this as T) : Object.create(prototype);
    init(self, ...args);
    return self;
  }
  for (const key of Object.getOwnPropertyNames(prototype)) {
    const isMethod = typeof Object.getOwnPropertyDescriptor(prototype, key)?.value === "function";
    if (isMethod && key !== "constructor") Object.defineProperty(prototype, key, { enumerable: true });
  }
  Object.defineProperty(prototype, "constructor", { value: construct });
  Object.setPrototypeOf(construct, Object.getPrototypeOf(methods));
  Object.defineProperty(construct, "name", { value: name });
  return Object.assign(construct, { prototype }) as never;
}
