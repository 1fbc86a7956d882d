/**
 * Returns a stand-in for something that primed lacks. It can be imported, taken apart, bound,
 * wrapped and subclassed, so that code loads; calling it or reading its value throws.
 */
export function unsupported(name: string): unknown {
  function refuse(): never {
    throw new Error(`${name} is not supported by primed`);
  }
  let prototype: object | undefined;
  const standIn: unknown = new Proxy(refuse, {
    get(target, key) {
      if (key === "prototype") {
        prototype ??= withEveryMethod(target.prototype, name);
        return prototype;
      }
      if (isProbe(key) || key === Symbol.toStringTag) return undefined;
      if (key === Symbol.hasInstance) return () => false;
      if (key === "bind") return () => standIn;
      if (typeof key === "symbol" || key === "toJSON" || key === "call" || key === "apply") return refuse;
      return unsupported(`${name}.${key}`);
    },
    // A subclass may have static members of its own.
    set: (target, key, value, receiver) =>
      receiver === standIn ? refuse() : Reflect.set(target, key, value, receiver),
  });
  return standIn;
}

/** These are asked of any object, to learn what it is. */
const isProbe = (key: string | symbol): boolean => key === "then" || key === "__esModule";

function withEveryMethod(prototype: object, className: string): object {
  return new Proxy(prototype, {
    get: (target, key, receiver) =>
      typeof key === "symbol" || key in target || isProbe(key)
        ? Reflect.get(target, key, receiver)
        : unsupported(`${className}.prototype.${key}`),
  });
}
