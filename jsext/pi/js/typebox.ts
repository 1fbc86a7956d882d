// The builders of typebox 1.x that most schemas need. Each emits what typebox does.

/** A JSON Schema for values of type T. The members that start with "~" are not enumerable. */
export interface TSchema<T = unknown> {
  /** For the type checker only. */
  readonly "~static"?: T;
  readonly "~kind"?: string;
  readonly [keyword: string]: unknown;
}
export type Static<S> = S extends TSchema<infer T> ? T : never;

type Options = Record<string, unknown>;
type Properties = Record<string, TSchema>;
type Literal = string | number | boolean;
type Optional = { readonly "~optional": true };
type Shape<P extends Properties> = { [K in keyof P as P[K] extends Optional ? never : K]: Static<P[K]> } & {
  [K in keyof P as P[K] extends Optional ? K : never]?: Static<P[K]>;
};

export function mark<S extends TSchema>(schema: S, name: string, value: unknown): S {
  return Object.defineProperty(schema, name, { value, configurable: true, writable: true });
}

export function make<T>(kind: string, keywords: Options, options?: Options): TSchema<T> {
  return mark<TSchema<T>>({ ...keywords, ...options }, "~kind", kind);
}

/** Copies a schema with its marks. */
export function copy<S extends TSchema>(schema: S): S {
  return Object.defineProperties({}, Object.getOwnPropertyDescriptors(schema)) as S;
}

type Simple<T> = (options?: Options) => TSchema<T>;

interface Common {
  Any: Simple<unknown>;
  Unknown: Simple<unknown>;
  Null: Simple<null>;
  Boolean: Simple<boolean>;
  Number: Simple<number>;
  Integer: Simple<number>;
  String: Simple<string>;
  Object<P extends Properties>(properties: P, options?: Options): TSchema<Shape<P>>;
  Literal<const T extends Literal>(value: T, options?: Options): TSchema<T>;
  Array<S extends TSchema>(items: S, options?: Options): TSchema<Static<S>[]>;
  Union<S extends TSchema[]>(anyOf: [...S], options?: Options): TSchema<Static<S[number]>>;
  Unsafe<T = unknown>(schema?: Options): TSchema<T>;
  Optional<S extends TSchema>(schema: S): S & Optional;
}

const COMMON = "Any Unknown Null Boolean Number Integer String Object Literal Array Union Unsafe Optional";

/** Makes a builder when it is first wanted, since a function takes nearly a kilobyte in each session. */
function builder(kind: keyof Common): (...args: never[]) => TSchema {
  switch (kind) {
    case "Any":
    case "Unknown":
      return (options?: Options) => make(kind, {}, options);
    case "Null":
    case "Boolean":
    case "Number":
    case "Integer":
    case "String": {
      const type = kind.toLowerCase();
      return (options?: Options) => make(kind, { type }, options);
    }
    case "Object":
      return (properties: Properties, options?: Options) => {
        const required: string[] = []; // without filter, which has the runtime build the Array class
        const keys = Object.keys(properties);
        for (let i = 0; i < keys.length; i++) if (!("~optional" in properties[keys[i]])) required.push(keys[i]);
        return make(kind, { type: "object", ...(required.length > 0 && { required }), properties }, options);
      };
    case "Literal":
      return (value: Literal, options?: Options) => make(kind, { type: typeof value, const: value }, options);
    case "Array":
      return (items: TSchema, options?: Options) => make(kind, { type: "array", items }, options);
    case "Union":
      return (anyOf: TSchema[], options?: Options) => make(kind, { anyOf }, options);
    case "Unsafe":
      return (schema: Options = {}) => mark(copy(schema), "~unsafe", null);
    case "Optional":
      return (schema: TSchema) => mark(copy(schema), "~optional", true);
  }
}

declare const native: { extend<T>(own: object, deferred: string, maker: typeof builder): T };

const own = {};
export const Type: Common & typeof import("./typebox-rare.ts").rare = native.extend(own, COMMON, builder);
/** The builders are the module's members too, and its default export. */
export default Type;
Object.defineProperty(own, "Type", { value: Type });
