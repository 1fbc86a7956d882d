/** Gives object members that are made when first read, and that can be assigned to as any other. */
export function defineLazily<Name extends string>(
  object: object,
  names: readonly Name[],
  make: (name: Name) => unknown,
): void {
  for (const name of names) {
    const set = (value: unknown) => {
      Object.defineProperty(object, name, { value, writable: true, enumerable: true, configurable: true });
      return value;
    };
    Object.defineProperty(object, name, { get: () => set(make(name)), set, enumerable: true, configurable: true });
  }
}
