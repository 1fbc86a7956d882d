// What extensions get as pi-ai. The rest of pi-ai.ts is loaded when it is first used.

import { type TSchema, Type } from "./typebox.ts";

/** A choice of strings in the one form that every model API accepts. */
export function StringEnum<const T extends string>(
  values: readonly T[],
  options: { description?: string; default?: T } = {},
): TSchema<T> {
  // JSON leaves out what is undefined.
  return { type: "string", enum: values, description: options.description || undefined, default: options.default };
}

declare const native: { extend<T>(common: object): T };

const common = {
  StringEnum,
  get Type() {
    return Type;
  },
};

export default native.extend<object>(common);
