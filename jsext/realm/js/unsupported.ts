/**
 * Returns a stand-in for something that primed lacks. It can be imported, taken
 * apart and subclassed, so that code loads; calling it or reading its value throws.
 */
export function unsupported(name: string): unknown {
  function refuse(): never {
    throw new Error(`${name} is not supported by primed`);
  }
  return new Proxy(refuse, {
    get(target, key) {
      if (key === "prototype") return target.prototype;
      if (key === "then" || key === "__esModule" || key === Symbol.toStringTag) return undefined;
      if (key === Symbol.hasInstance) return () => false;
      if (typeof key === "symbol" || key === "toJSON") return refuse;
      return unsupported(`${name}.${key}`);
    },
    set: refuse,
  });
}
