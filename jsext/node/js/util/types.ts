declare const native: { isProxy(value: unknown): boolean };

const tag = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);
const tagged =
  (...names: string[]) =>
  (value: unknown): boolean =>
    Object(value) === value && names.includes(tag(value));
const instance = (kind: abstract new (...args: never[]) => unknown) => (value: unknown) => value instanceof kind;
const TYPED = Object.getPrototypeOf(Uint8Array.prototype);
const typedName = (value: unknown): string | undefined => Reflect.get(TYPED, Symbol.toStringTag, Object(value));

const ELEMENTS = "Int8 Uint8 Uint8Clamped Int16 Uint16 Int32 Uint32 Float32 Float64 BigInt64 BigUint64";

export default {
  ...Object.fromEntries(
    ELEMENTS.split(" ").map((name) => [`is${name}Array`, (value: unknown) => typedName(value) === `${name}Array`]),
  ),
  isTypedArray: (value: unknown): boolean => typedName(value) !== undefined,
  isArrayBufferView: ArrayBuffer.isView,
  isArrayBuffer: instance(ArrayBuffer),
  isAnyArrayBuffer: instance(ArrayBuffer),
  isSharedArrayBuffer: tagged("SharedArrayBuffer"),
  isDataView: instance(DataView),
  isDate: instance(Date),
  isRegExp: instance(RegExp),
  isMap: instance(Map),
  isSet: instance(Set),
  isWeakMap: instance(WeakMap),
  isWeakSet: instance(WeakSet),
  isPromise: instance(Promise),
  isNativeError: tagged("Error"),
  isProxy: (value: unknown): boolean => native.isProxy(value),
  isArgumentsObject: tagged("Arguments"),
  isAsyncFunction: tagged("AsyncFunction", "AsyncGeneratorFunction"),
  isGeneratorFunction: tagged("GeneratorFunction", "AsyncGeneratorFunction"),
  isGeneratorObject: tagged("Generator", "AsyncGenerator"),
  isMapIterator: tagged("Map Iterator"),
  isSetIterator: tagged("Set Iterator"),
  isModuleNamespaceObject: tagged("Module"),
  isNumberObject: tagged("Number"),
  isStringObject: tagged("String"),
  isBooleanObject: tagged("Boolean"),
  isBigIntObject: tagged("BigInt"),
  isSymbolObject: tagged("Symbol"),
  isBoxedPrimitive: tagged("Number", "String", "Boolean", "BigInt", "Symbol"),
};
